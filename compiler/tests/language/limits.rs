//! Large programs compile, and hostile ones are refused, on a small stack.

use vhec_compiler::loader::MemoryLoader;
use vhec_compiler::{Source, limits, rowwise, syntax};

use crate::{compile, loader, render, run, source};

fn circuit(body: &str) -> String {
    format!("circuit c(secret x: real in -1..1) -> real {{ {body} }}")
}

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[track_caller]
fn refused(text: &str, reason: &str) {
    let report = render(&compile(text).map(drop).unwrap_err());
    assert!(report.contains(reason) && report.len() < 10_000, "{report:.2000}");
}

#[test]
fn long_programs_compile() {
    on_small_stack(|| {
        let looped = "let mut y = 0; for i in 0..20000 { y = y + x; } y";
        assert_eq!(run(&circuit(looped), &[1.0]), [20_000.0]);
        assert_eq!(run(&circuit(&format!("x{}", " + x".repeat(99_999))), &[1.0]), [100_000.0]);
        let straight = format!("let y = 0; {} y", "let y = y + x;".repeat(20_000));
        assert_eq!(run(&circuit(&straight), &[1.0]), [20_000.0]);
        let branches = format!("{} {{ x }}", "if false { 0 } else ".repeat(20_000));
        assert_eq!(run(&circuit(&branches), &[1.0]), [1.0]);
        let table = "let mut t = zeros([200, 200]);
            for i in 0..200 { for j in 0..200 { t[i][j] = i; t[i, j] += j; } } x * t[150, 7]";
        assert_eq!(run(&circuit(table), &[1.0]), [157.0]);
        let by_element = "circuit c(x: [20000] in 0..1) -> real {
            let mut y = 0; for i in 0..20000 { y += x[i] * i; assume y in 0..1e9; } y }";
        assert_eq!(run(by_element, &[1.0; 20_000]), [199_990_000.0]);
    });
}

#[test]
fn deep_nesting_is_refused() {
    on_small_stack(|| {
        for (open, close) in [
            ("(", ")"),
            ("[", "]"),
            ("sum(", ")"),
            ("-", ""),
            ("x ** ", ""),
            ("", "[0]"),
            ("", ".a"),
            ("if true {", "}"),
            ("for i in 0..1 {", "}"),
        ] {
            let body = format!("{}x{}", open.repeat(100_000), close.repeat(100_000));
            refused(&circuit(&body), "nested more than 100 deep");
        }
        refused(
            &circuit("let mut t = x; for i in 0..100000 { t = (t, t); } x"),
            "tuples are nested",
        );
    });
}

#[test]
fn the_deepest_nesting_prints_and_runs() {
    on_small_stack(|| {
        let depth = limits::NESTING - 1;
        let text = circuit(&format!("{}x{}", "if true {".repeat(depth), "}".repeat(depth)));
        assert_eq!(syntax::parse(&source(&text)).unwrap().to_string().matches("if").count(), depth);
        assert_eq!(run(&text, &[0.5]), [0.5]);
    });
}

#[test]
fn runaway_recursion_is_refused() {
    on_small_stack(|| {
        let with = |items: &str| format!("{items} {}", circuit("f(x)"));
        refused(&with("fn f(x) { f(x) }"), "`f` calls itself");
        refused(&with("fn f(x) { g(x) } fn g(x) { f(x) + f(x) }"), "calls itself");
        refused(&with("fn f(x, y = f(x)) { x }"), "calls itself");
        refused(&with("fn f(x: [f(1)]) { x }"), "calls itself");
        for (open, close) in [
            ("sum(", ")"),
            ("id(", ")"),
            ("[x][", "]"),
            ("concat([", "])"),
            ("if true { let y: [", "] = x; }"),
            ("if true { assume x in 0..(", "); }"),
            ("for i in 0..1 { x[0] += 1 + (if true {", "}); }"),
        ] {
            let body = format!("{}f(x){}", open.repeat(20), close.repeat(20));
            refused(&with(&format!("fn id(x) {{ x }} fn f(x) {{ {body} }}")), "nested more than");
        }
    });
}

#[test]
fn long_import_chains_are_refused() {
    on_small_stack(|| {
        let link = |loader: MemoryLoader, i: usize| {
            loader.with_source(&format!("m{i}.vhe"), &format!("use m{};", i + 1))
        };
        let loader = (0..1000).fold(loader(), link);
        let error = vhec_compiler::compile(&source("use m0;"), &loader).unwrap_err();
        assert_eq!(error.message(), "imports are nested more than 64 deep");
    });
}

#[test]
fn oversized_programs_are_refused() {
    refused(&circuit("for i in 0..1e15 { } x"), "steps to unroll");
    refused(&circuit("for i in 0..1e6 { for j in 0..1e6 { } } x"), "steps to unroll");
    refused(&circuit("sum(arange(1e300))"), "too large");
    refused(&circuit("sum(pad([x], 1e15))"), "too large");
    refused("circuit c(x: [1e9, 1e9, 1e9] in 0..1) -> real { 0 }", "too large");
    refused("circuit c(x: [5e7] in 0..1) -> real { sum(x * x * x) }", "tensor elements");
    refused("circuit c(x: [5000, 5000] in 0..1) -> real { (x @ x)[0, 0] }", "scalar operations");
    refused(&circuit("let mut y = x; for i in 0..99 { y = [y]; } x"), "at most 16 axes");
    let long = Source::new("long.vhe", &" ".repeat(limits::SOURCE_BYTES + 1));
    assert!(render(&syntax::parse(&long).unwrap_err()).contains("longer than 16 MiB"));
}

#[test]
fn the_longest_context_costs_nothing() {
    let with = |body: &str| {
        let n = limits::TOKENS;
        format!(
            "circuit c(ids: tokens[{n}]) -> tokens[{n}] {{
                let x = reshape(arange(4096), [64, 64])[ids]; argmax({body}) }}"
        )
    };
    let attention = compile(&with("softmax(x @ transpose(x), mask = causal(ids)) @ x")).unwrap();
    assert!(rowwise::lower(&attention).unwrap().program.nodes.len() < 20);
    refused(&with("(0 * (x @ transpose(x)) + 1) * 2 @ x"), "too large to compute for every");
}

#[test]
fn errors_on_very_long_lines_are_cut_short() {
    let padding = "0 + ".repeat(50_000);
    refused(&circuit(&format!("{padding} y + {padding} 0")), "main.vhe:1:200047");
    refused(&circuit(&format!("({padding} [1, 2]) + [1, 2, 3]")), "[2] and [3]");
}
