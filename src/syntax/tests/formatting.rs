//! What the formatter changes, and what it must not.

use rand::RngExt;

use super::trees::tree;
use crate::math::rng_stream;
use crate::syntax::format;
use crate::syntax::token::{Kind, tokens};

#[test]
fn layouts() {
    for (text, formatted) in [
        ("x~Normal( 0,sd=- 1 )", "x ~ Normal(0, sd = -1)\n"),
        ("y [ t in K + 1 : T ]=a*y[t - 1] ^ 2-(b)", "y[t in K+1:T] = a * y[t-1]^2 - (b)\n"),
        ("for i in 1 : N - 1{x[i]=M[ : ,i]@v;z[i]=1}", "for i in 1:N-1 { x[i] = M[:, i] @ v; z[i] = 1 }\n"),
        ("query x[i + + 1]<-1 and not(a)", "query x[i+ +1] < -1 and not (a)\n"),
        ("\n\nif a {\n\tb=1\n\n\n  # why\n}else{}\n\n", "if a {\n    b = 1\n\n    # why\n} else {}\n"),
        ("M=[[1,2],\n[3,-4]]\nv=f(\n1,\n)", "M = [[1, 2],\n     [3, -4]]\nv = f(\n    1,\n)\n"),
        ("a=if c then\n1\nelse -\n2\n-b", "a = if c then\n    1\n    else -\n    2\n-b\n"),
        ("σ=1 # one\nlonger=\"#  \"#two  \n#three", "σ = 1           # one\nlonger = \"#  \"  #two\n#three\n"),
        ("\u{feff}a=1\r\nb=2", "\u{feff}a = 1\r\nb = 2\r\n"),
        ("\n \n", ""),
    ] {
        assert_eq!(format(text).unwrap(), formatted);
    }
}

fn comments(text: &str) -> Vec<String> {
    let tail = |line: &str| line[tokens(line).last().map_or(0, |last| last.span().end)..].trim().to_owned();
    text.lines().map(tail).filter(|comment| comment.starts_with('#')).collect()
}

/// The same model, with random spaces between its tokens and random comments after its lines.
fn scrambled(text: &str, seed: u64) -> String {
    let mut rng = rng_stream(seed, 0);
    let gaps = |kind| if kind == Kind::LineBreak { ["", " # ( \"", "\n\n"] } else { [" ", "  ", "\t"] };
    tokens(text).flat_map(|token| [gaps(token.kind)[rng.random_range(0..3)], token.text]).collect()
}

#[test]
fn every_case_keeps_its_tree_and_its_comments() {
    let mut count = 0;
    for folder in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        for entry in std::fs::read_dir(folder.unwrap().path()).into_iter().flatten() {
            let path = entry.unwrap().path();
            let text = std::fs::read_to_string(&path).unwrap_or_default();
            let Some(original) = tree(&text).filter(|_| path.extension() == Some("bmodel".as_ref())) else { continue };
            for text in [scrambled(&text, count), text] {
                let formatted = format(&text).unwrap();
                assert_eq!(tree(&formatted).as_ref(), Some(&original), "{formatted}");
                assert_eq!(comments(&formatted), comments(&text), "{}", path.display());
                assert_eq!(format(&formatted).unwrap(), formatted);
            }
            count += 1;
        }
    }
    assert!(count > 100);
}
