//! Where new steps go: after those of the target, or where `repeats` says so, over its last ones.

use super::{Growing, excerpt_of};
use crate::api::Joining;
use crate::domain::agreement::Excerpt;
use crate::domain::steps::{Overlap, Placement, Repeats, Sequence, Steps};
use crate::model::Pick;
use crate::ops::many::Along;
use crate::{Dataset, Result};

/// Checks the new steps by each coordinate of the dimension. With [`Repeats::First`] those that are
/// there already are dropped, and with [`Repeats::Last`] they start earlier.
pub fn new_steps(growing: &mut [Growing], target: &Dataset, dimension: &str, repeats: Repeats) -> Result<()> {
    let named =
        growing.iter().filter(|one| one.array.name() == dimension && one.array.label_shape().len() == 1);
    let mut alongs = named.map(|one| Along::of_coordinate(&one.array)).collect::<Result<Vec<_>>>()?;
    if alongs.is_empty() {
        alongs.extend(Along::find(target, dimension, &Joining::default())?);
    }
    // For the group of each coordinate, how far before the target's end the new steps start.
    let mut overlaps = Vec::new();
    for along in alongs {
        if let Some(one) = growing.iter().find(|one| along.coordinate.as_deref() == Some(one.array.path())) {
            let folder = one.array.path().trim_end_matches(|c| c != '/').to_owned();
            overlaps.push((folder, overlap(one, &along, repeats).map_err(|error| one.array.named(error))?));
        }
    }
    for one in growing {
        let above = overlaps.iter().filter(|(folder, _)| one.array.path().starts_with(folder));
        let nearest = above.max_by_key(|(folder, _)| folder.len()).or(overlaps.first());
        let Some(&(_, overlap @ 1..)) = nearest else { continue };
        if repeats == Repeats::Last {
            one.start = one.start.saturating_sub(overlap);
        } else {
            let pick = &mut one.view.picks[one.axis];
            *pick = Pick::List((overlap..pick.len()).map(|n| pick.nth(n)).collect());
        }
    }
    Ok(())
}

fn overlap(coordinate: &Growing, along: &Along, repeats: Repeats) -> Result<u64> {
    let (held, source) = (Excerpt::whole(coordinate.array.clone())?, excerpt_of(&coordinate.view));
    let (Some(old), Some(mut new)) = (along.steps_in(&held)?, along.steps_in(&source)?) else { return Ok(0) };
    // New steps count as the target will hold them, which may be more coarsely. Times must fit exactly.
    if !old.are_dates() && !old.meaning.rules.nearly_agrees_with(&new.meaning.rules) {
        let stored = old.meaning.rules.encode(&new.meaning.decode(source.read()?)?)?;
        new = Steps::new(old.meaning.clone(), stored)?;
    }
    let mut sequence = Sequence::of(&[("the target", &old), ("the source", &new)], along.are_identities)?;
    // One step does not show which way an axis runs, unless it is time.
    let is_open = old.len() == 1 && new.len() == 1 && !old.are_dates();
    if is_open && sequence == Sequence::Ascending && sequence.order_of_files(Some(&old), Some(&new)).is_gt() {
        sequence = Sequence::Descending;
    }
    let placement = Placement::of_steps(&[Some(&old), Some(&new)], sequence);
    let repeat = placement.overlap(0, 1);
    if let (Some(Overlap::Repeat(at)), Repeats::Error) = (&repeat, repeats) {
        let step = placement.show(*at);
        bail!(
            Invalid,
            "the step {step} is there already; with `repeats`, \"first\" keeps it and \"last\" replaces it"
        );
    }
    let is_earlier =
        sequence != Sequence::Unordered && sequence.order_of_files(Some(&old), Some(&new)).is_gt();
    match (&placement.runs[0][..], &placement.runs[1][..]) {
        ([], _) | (_, []) => Ok(0),
        ([ours], [theirs])
            if ours.start == 0 && !is_earlier && !matches!(repeat, Some(Overlap::Interleave(_))) =>
        {
            Ok(ours.count - theirs.start)
        }
        _ => {
            let (before, after) = (old.show(old.len() - 1), new.show(0));
            bail!(Invalid, "the step {after} would come after {before}, which is out of order")
        }
    }
}
