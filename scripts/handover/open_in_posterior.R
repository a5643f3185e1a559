# Reads a fit with R's posterior package, and checks its figures against bmodel's own.

arguments <- commandArgs(trailingOnly = TRUE)
invisible(Sys.setlocale("LC_CTYPE", "C.UTF-8"))
bmodel <- function(...) {
  printed <- system2(arguments[1], shQuote(c(..., "--json")), stdout = TRUE)
  stopifnot(is.null(attr(printed, "status")))
  printed
}
figure <- function(printed, name, field) {
  after <- printed[-seq_len(grep(sprintf('"name": "%s"', name), printed, fixed = TRUE))]
  as.numeric(gsub(".*: |,", "", grep(sprintf('"%s"', field), after, fixed = TRUE, value = TRUE)[1]))
}

model <- file.path(arguments[2], "plots.bmodel")
printed <- bmodel("run", model, "--seed", "1", "--method", "nuts", "--output", "fit.csv")
draws <- posterior::as_draws_df(read.csv("fit.csv", check.names = FALSE))
stopifnot(
  posterior::nchains(draws) == 4,
  posterior::niterations(draws) == 1000,
  c('base[Smith, "J"]', "base[<b>\u00e9</b>]", "grid[2,3]", "lp__", "divergent__") %in% posterior::variables(draws),
  vapply(draws, is.numeric, TRUE)
)

for (name in c("noise", "gain", "base[north]")) {
  chains <- posterior::extract_variable_matrix(draws, name)
  agrees <- function(value, field, tolerance) {
    isTRUE(all.equal(value, figure(printed, name, field), tolerance = tolerance))
  }
  stopifnot(
    agrees(mean(chains), "mean", 1e-9),
    agrees(sd(chains), "sd", 1e-9),
    agrees(posterior::rhat(chains), "r_hat", 1e-6),
    agrees(posterior::ess_bulk(chains), "ess_bulk", 0.01)
  )
}

# What R saves again, bmodel reads again.
write.csv(as.data.frame(draws), "again.csv", row.names = FALSE)
stopifnot(all.equal(figure(bmodel("summary", "again.csv"), "noise", "mean"), figure(printed, "noise", "mean")))
cat("posterior", format(packageVersion("posterior")), "reads the CSV\n")
