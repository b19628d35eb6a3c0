//! Each reason for having no plan, as the user sees it.

use miette::{GraphicalReportHandler, GraphicalTheme};
use vhec_compiler::ckks::{self, Schedule};

use crate::support::program;

fn refusal(text: &str) -> String {
    let error = ckks::plan(&program(text), Schedule::Default).expect_err(text);
    let mut rendered = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor());
    handler.with_width(100).render_report(&mut rendered, &error).unwrap();
    rendered
}

fn squarings(count: usize, range: &str) -> String {
    refusal(&format!(
        "circuit deep(secret x: real in {range}) -> real {{
    let mut h = x;
    for i in 0..{count} {{
        h = h ** 2;
    }}
    h
}}"
    ))
}

#[test]
fn values_too_large() {
    insta::assert_snapshot!(squarings(30, "-2..2"));
}

#[test]
fn too_deep() {
    insta::assert_snapshot!(squarings(30, "-1..1"));
}

#[test]
fn far_too_deep() {
    insta::assert_snapshot!(squarings(500, "-0.5..0.5"));
}

#[test]
fn bound_too_fine() {
    insta::assert_snapshot!(refusal(
        "circuit c(secret x: real in 0..1e15) -> real within 0.001 { x + 1 }"
    ));
}

#[test]
fn cancellation_loses_the_result() {
    insta::assert_snapshot!(refusal(
        "circuit c(secret x: real in 0..1) -> real { x * 1e17 + x - x * 1e17 }"
    ));
}

#[test]
fn constants_overflow() {
    insta::assert_snapshot!(refusal(
        "circuit c(secret x: real in 0..1e-300) -> real { x * 1e200 * 1e200 }"
    ));
}

#[test]
fn no_secret_input() {
    insta::assert_snapshot!(refusal("circuit c(x: real in 0..1) -> real { x }"));
}

#[test]
fn public_beside_secret() {
    insta::assert_snapshot!(refusal(
        "circuit c(secret x: real in 0..1, y: real in 0..1) -> real { x * y }"
    ));
}

#[test]
fn assumptions_conflict() {
    insta::assert_snapshot!(refusal(
        "circuit c(secret x: real in 0..1) -> real {
    let h = x * (1 - x);
    assume h in 0.5..1;
    h
}"
    ));
}

#[test]
fn too_many_wires() {
    insta::assert_snapshot!(refusal(
        "circuit c(secret x: [200, 200] in 0..1) -> [200, 200] { x @ x }"
    ));
}
