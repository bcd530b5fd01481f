//! What must hold of every write that either replica ever made.

use std::collections::BTreeMap;

use super::{proxy::Written, world::SURGE};
use crate::colocation::EMPTY;
use support::usage::offer_on;

pub fn check(ledger: &[Written]) {
    let mut histories = BTreeMap::<_, Vec<_>>::new();
    for write in ledger {
        let subject = write.object["kind"]
            .as_str()
            .zip(write.object["metadata"]["name"].as_str());
        histories
            .entry(subject.unwrap_or_default())
            .or_default()
            .push(write);
    }
    for (subject, writes) in &mut histories {
        writes.sort_by_key(|write| {
            write.object["metadata"]["resourceVersion"]
                .as_str()
                .map(|version| version.parse::<u64>().ok())
        });
        match subject {
            ("Node", name) => check_node(name, writes),
            ("ContainerCheckpoint", "default--steady--app") => check_history(writes),
            _ => {}
        }
    }
    for subject in [
        ("Node", "busy"),
        ("Node", "dark"),
        ("Node", "silent"),
        ("ContainerCheckpoint", "default--steady--app"),
    ] {
        assert!(
            histories.contains_key(&subject),
            "{subject:?} was never written, so nothing was checked"
        );
    }
}

fn check_node(name: &str, writes: &[&Written]) {
    assert!(
        writes.is_sorted_by_key(|write| write.term),
        "a deposed leader overwrote its successor on {name}"
    );
    for list in writes
        .iter()
        .flat_map(|write| ["capacity", "allocatable"].map(|list| &write.object["status"][list]))
    {
        assert!(
            list["cpu"] == "10" && list["memory"] == "100Gi" && list["pods"] == "110",
            "{name} has {list}"
        );
    }
    let offers: Vec<_> = writes
        .iter()
        .map(|write| offer_on(&write.object).unwrap())
        .collect();
    match name {
        "silent" => assert!(
            offers.iter().all(|offer| *offer == (0, 0)),
            "offered without a report: {offers:?}"
        ),
        "dark" => {
            let since_surge = offers
                .iter()
                .skip_while(|offer| offer.0 != EMPTY.0 - SURGE.0);
            assert!(
                since_surge.is_sorted_by(|old, new| new.0 <= old.0 && new.1 <= old.1),
                "rose on missing data: {offers:?}"
            );
        }
        _ => {}
    }
}

fn check_history(writes: &[&Written]) {
    let saved: Vec<_> = writes
        .iter()
        .map(|write| &write.object["status"])
        .filter(|status| !status.is_null())
        .collect();
    assert!(
        saved.is_sorted_by_key(|status| status["totalSamplesCount"].as_i64()),
        "saved samples were lost"
    );
    assert!(
        saved
            .iter()
            .all(|status| status["firstSampleStart"] == saved[0]["firstSampleStart"]),
        "the history began anew"
    );
}
