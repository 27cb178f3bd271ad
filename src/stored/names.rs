//! The words that stand for variants in stored files. More may be added, but none may change.

use crate::{Caveat, Status};

pub(crate) const CAVEAT_NAMES: [(Option<Caveat>, &str); 6] = [
    (None, "none"),
    (Some(Caveat::OnlyZeros), "only zeros"),
    (Some(Caveat::FewSamplesDominate), "few samples dominate"),
    (Some(Caveat::UnresolvedBound), "unresolved bound"),
    (Some(Caveat::UncertainDenominator), "uncertain denominator"),
    (Some(Caveat::StagesDisagree), "stages disagree"),
];

pub(super) const STATUS_NAMES: [(Status, &str); 4] = [
    (Status::Complete, "complete"),
    (Status::Converged, "converged"),
    (Status::NotConverged, "not converged"),
    (Status::Unfinished, "unfinished"),
];

pub(crate) fn name_of<T: PartialEq>(names: &[(T, &str)], item: T) -> String {
    names.iter().find(|(own, _)| *own == item).expect("each has a name").1.to_owned()
}

pub(crate) fn named<T: Copy>(names: &[(T, &str)], kind: &str, name: &str) -> Result<T, String> {
    let found = names.iter().find(|(_, own)| *own == name);
    found.map(|&(item, _)| item).ok_or_else(|| format!("unknown {kind} \"{name:.40}\""))
}
