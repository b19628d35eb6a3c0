//! Why a program has no plan, and what its author can do.

use super::moduli::Excess;
use super::program::{Op, Program, Real, greatest};
use super::{LOG_DEGREES, Schedule, max_modulus_bits};
use crate::tensor::Number;
use crate::{Diagnostic, Span, ir};

const NARROW: &str = "narrow the inputs' ranges, or promise a range with `assume … in low..high`";

fn allowed_bits() -> u32 {
    max_modulus_bits(*LOG_DEGREES.end()).unwrap_or(0)
}

/// How large a value gets.
fn reaches(real: &Real) -> String {
    match real.peak {
        f64::INFINITY => "passes 2^1024".to_owned(),
        peak if peak < 1e9 => format!("reaches {}", Number::brief(peak)),
        peak => format!("reaches 2^{:.0}", libm::log2(peak)),
    }
}

/// Every input has to be secret.
pub fn check_secrecy(program: &ir::Program) -> Result<(), Diagnostic> {
    let inputs = &program.signature.inputs;
    if !inputs.iter().any(|input| input.secret) {
        return Err(Diagnostic::new(&program.span, "this circuit has no secret input")
            .label("only circuits on encrypted inputs can be proved")
            .help("put `secret` before each input, or compute it in the clear with `vhec run`"));
    }
    let public = program.nodes().find_map(|(_, node)| match node.op {
        ir::Op::Input(input) if !inputs[input].secret => Some((&node.span, &inputs[input].name)),
        _ => None,
    });
    public.map_or(Ok(()), |(span, name)| {
        Err(Diagnostic::new(span, format!("`{name}` is not secret, but another input is"))
            .label("an encrypted circuit takes only encrypted inputs")
            .help(format!("write `secret {name}`, or make it a `const` if it never changes")))
    })
}

/// Refuses a value that no ring could hold, or whose constants overflow.
pub fn check_magnitudes(fused: &Program) -> Result<(), Diagnostic> {
    for value in &fused.values {
        let bits = libm::log2(value.real.peak);
        if bits >= allowed_bits().into() {
            let refusal = needs_modulus(&value.real, bits.min(1024.0) as u64);
            return Err(refusal.label(reaches(&value.real)).help(NARROW));
        }
        if let Op::Linear { terms, offset } = &value.op {
            let gains = terms.iter().map(|term| term.gain * term.map.row_norm());
            if !gains.chain([greatest(&offset.drift)]).all(f64::is_finite) {
                return Err(Diagnostic::new(
                    &value.real.span,
                    "the constants here overflow 64-bit floating point",
                )
                .help("scale the constants down"));
            }
        }
    }
    Ok(())
}

fn needs_modulus(real: &Real, bits: u64) -> Diagnostic {
    let allowed = allowed_bits();
    let message = format!(
        "this needs a modulus of at least {bits} bits, and 128-bit security allows {allowed}"
    );
    Diagnostic::new(&real.span, message)
}

pub fn too_many_bits(
    Excess { bits, culprit, depth, .. }: &Excess,
    schedule: Schedule,
) -> Diagnostic {
    let first = if schedule == Schedule::Eager { "try the default schedule, " } else { "" };
    let size =
        if culprit.peak > 1e3 { format!(", where it {}", reaches(culprit)) } else { String::new() };
    needs_modulus(culprit, *bits)
        .label(format!("the bits run out at multiplicative depth {depth}{size}"))
        .help(format!("{first}use fewer products in a row, loosen `within`, {NARROW}"))
}

/// `least` is the finest `within` that f64 leaves room for.
pub fn too_precise(name: &str, output: &Real, within: f64, least: f64) -> Diagnostic {
    let within = Number::brief(within);
    let message = format!("64-bit floating point cannot keep `{name}` within {within}");
    let help = match libm::exp10(libm::log10(least).ceil()) {
        least if least < output.peak => {
            format!("declare `within {}`, {NARROW}", Number::brief(least))
        }
        _ => NARROW.to_owned(),
    };
    let label = format!("{}, and rounding alone may move it by more", reaches(output));
    Diagnostic::new(&output.span, message).label(label).help(help)
}

pub fn no_scales(program: &ir::Program) -> Diagnostic {
    Diagnostic::new(&program.span, "no choice of scales keeps this circuit within its bound")
        .help(format!("loosen `within`, {NARROW}"))
}

/// Refuses a count of `things` that is past its limit.
pub fn check_count(
    span: &Span,
    count: usize,
    limit: usize,
    things: &str,
) -> Result<(), Diagnostic> {
    if count > limit {
        Err(too_large(span, &format!("it has more than {limit} {things}")))
    } else {
        Ok(())
    }
}

pub fn too_large(span: &Span, cause: &str) -> Diagnostic {
    Diagnostic::new(span, format!("this circuit is too large to encrypt: {cause}"))
        .help("use smaller tensors and the default schedule, or split the work between circuits")
}
