//! Help for a name that was not found.

const LISTED: usize = 8;

/// "did you mean …?", if one of `names` is a likely slip of the hand from `wrong`.
pub fn closest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    // The distance takes time quadratic in the length.
    let comparable = |name: &&str| name.len() <= 64 && name.len().abs_diff(wrong.len()) <= 3;
    let distance = |name: &str| strsim::osa_distance(&wrong.to_lowercase(), &name.to_lowercase());
    let (distance, name) = names.into_iter().filter(comparable).map(|n| (distance(n), n)).min()?;
    (distance <= (wrong.len() + 1) / 3).then(|| format!("did you mean `{name}`?"))
}

/// The first few names, in backquotes.
pub fn list(names: &[&str]) -> String {
    let shown: Vec<_> = names.iter().take(LISTED).map(|name| format!("`{name}`")).collect();
    match names.len() {
        0 => "nothing".to_owned(),
        1..=LISTED => shown.join(", "),
        all => format!("{} and {} more", shown.join(", "), all - LISTED),
    }
}

/// The closest of `names`, or else all that `owner` has.
pub fn among(wrong: &str, owner: &str, names: &[&str]) -> String {
    closest(wrong, names.iter().copied())
        .unwrap_or_else(|| format!("`{owner}` has {}", list(names)))
}
