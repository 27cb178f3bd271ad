//! What the releases wrote in each format. `main.rs` and `results.rs` check what the JSON files
//! open to, and the other formats must agree with those.

use std::fs;

use mcquad::{Checkpoint, Estimate, EstimateVec, Estimates, Histogram, VegasMap};

use crate::formats::{FORMATS, Format, Item};
use crate::{FIXTURES, from_json, released};

/// `stem` is the path of a fixture without its extension.
fn bytes(stem: &str, extension: &str) -> Vec<u8> {
    fs::read(format!("{FIXTURES}/formats/{stem}.{extension}")).expect(stem)
}

fn assert_opens_to<T: Item>(wanted: &T, stem: &str, (format, extension): (Format, &str)) {
    let found = format.read::<T>(&bytes(stem, extension));
    assert_eq!(&found.unwrap_or_else(|error| panic!("{stem}.{extension}: {error}")), wanted);
}

fn stems(release: &str) -> Vec<String> {
    let names = released(&format!("formats/{release}")).into_keys();
    names.map(|name| format!("{release}/{name}")).collect()
}

/// BSON has no integers from 2⁶³ on, which most files of version 1 hold.
fn version_1_formats(stem: &str) -> impl Iterator<Item = (Format, &'static str)> {
    FORMATS.into_iter().filter(move |&(format, _)| format != Format::Bson || stem == "0.1.0/region")
}

#[test]
fn version_1_opens_from_every_format_and_is_written_back_to_the_byte() {
    for stem in stems("0.1.0") {
        let saved: Checkpoint = from_json(&format!("formats/{stem}.json"));
        for (format, extension) in version_1_formats(&stem) {
            assert_opens_to(&saved, &stem, (format, extension));
            assert!(format.write(&saved).unwrap() == bytes(&stem, extension), "{stem}.{extension}");
        }
    }
}

#[test]
fn a_later_release_s_copy_of_version_1_opens_from_every_format() {
    let saved: Checkpoint = from_json("formats/0.1.0/darts-to-tolerance.json");
    let stem = "0.2.0-copies/version-1";
    version_1_formats(stem).for_each(|format| assert_opens_to(&saved, stem, format));
}

#[test]
fn version_2_opens_unless_its_format_lost_track_of_an_absent_field() {
    for stem in stems("0.2.0").into_iter().chain(["0.2.0-copies/resumed".to_owned()]) {
        let saved: Checkpoint = from_json(&format!("formats/{stem}.json"));
        let has_every_field = stem == "0.2.0/darts-to-tolerance";
        for (format, extension) in FORMATS {
            if has_every_field || !format.is_packed() {
                assert_opens_to(&saved, &stem, (format, extension));
            } else {
                format.assert_refuses::<Checkpoint>(&bytes(&stem, extension), "left out absent");
            }
        }
    }
}

#[test]
fn a_damaged_packed_file_of_version_2_is_refused() {
    for (format, extension) in FORMATS.into_iter().filter(|(format, _)| format.is_packed()) {
        let whole = bytes("0.2.0/darts-to-tolerance", extension);
        // The version takes up to four bytes.
        for at in 4..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 0x80;
            format.assert_refuses::<Checkpoint>(&changed, "version 2");
            format.assert_refuses::<Checkpoint>(&whole[..at], "");
        }
    }
}

#[test]
fn results_and_maps_open_from_every_format_and_are_written_back_to_the_byte() {
    fn check<T: Item>(name: &str) {
        let (item, stem) = (from_json::<T>(&format!("results/{name}.json")), "0.2.0-copies/");
        let stem = format!("{stem}{name}");
        for (format, extension) in FORMATS {
            assert_opens_to(&item, &stem, (format, extension));
            assert!(format.write(&item).unwrap() == bytes(&stem, extension), "{stem}.{extension}");
        }
    }
    check::<Estimate>("darts");
    check::<Estimate>("sobol");
    check::<Estimates<2>>("independent-pair");
    check::<EstimateVec>("sobol-list");
    check::<Histogram>("histogram");
    check::<VegasMap>("map");
}
