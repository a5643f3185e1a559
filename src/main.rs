fn main() -> std::process::ExitCode {
    bmodel::cli::main()
}
