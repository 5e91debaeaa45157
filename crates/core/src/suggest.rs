//! Guesses what a misspelt name was meant to be.

/// The candidate that is nearest to `name`, unless none is near.
pub fn closest<T: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let name = name.to_lowercase();
    let limit = (name.len() / 3).clamp(1, 8);
    let scored = candidates.into_iter().filter_map(|candidate| {
        let text = candidate.as_ref().to_lowercase();
        let distance = if text.len().abs_diff(name.len()) <= limit {
            strsim::osa_distance(&name, &text)
        } else {
            usize::MAX
        };
        let abbreviates = name.len() >= 3 && text.starts_with(&name);
        (distance <= limit || abbreviates).then_some((distance, candidate))
    });
    scored.min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn near_names_are_suggested_and_far_ones_are_not() {
        let guess = |name| closest(name, ["mem2reg", "sccp", "adce", "simplifycfg"]);
        assert_eq!(guess("scpc"), Some("sccp"));
        assert_eq!(guess("Simplify-CFG"), Some("simplifycfg"));
        assert_eq!(guess("mem"), Some("mem2reg"));
        assert_eq!(guess("gvn"), None);
    }
}
