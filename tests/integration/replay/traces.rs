//! Replays of CSV files.

use std::{
    collections::BTreeMap,
    io::Write,
    process::{Command, Stdio},
};

use super::*;
use support::binary;

const DAY: usize = 288;
const HOUR: usize = 12;

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn each_line(text: &str, change: impl Fn(Vec<&str>) -> String) -> String {
    text.lines()
        .map(|line| change(line.split(',').collect()) + "\n")
        .collect()
}

/// Offered, overrun, worst node's overrun and oracle, straight from their definitions.
fn score(samples: &[Sample], offers: &str, steps: usize, resource: usize) -> [f64; 4] {
    let step = |time: i64| ((time - START) / STEP) as usize;
    let mut nodes = BTreeMap::<&str, (Vec<i64>, Vec<i64>)>::new();
    for sample in samples {
        let (usage, _) = nodes
            .entry(sample.node)
            .or_insert((vec![0; steps], vec![0; steps]));
        usage[step(sample.time)] += [sample.millicores, sample.mebibytes << 20][resource];
    }
    for line in offers.lines().skip(1) {
        let cells: Vec<_> = line.split(',').collect();
        let from = step(cells[0].parse().unwrap());
        nodes.get_mut(cells[1]).unwrap().1[from..].fill(cells[2 + resource].parse().unwrap());
    }
    let (size, scored) = (SIZES[resource], DAY..steps - HOUR);
    let limit = (0.9 * size as f64).ceil() as i64;
    let (mut offered, mut oracle, mut overruns) = (0, 0, Vec::new());
    for (usage, offers) in nodes.values() {
        let peak = |step: usize| *usage[step + 1..=step + HOUR].iter().max().unwrap();
        offered += offers[scored.clone()].iter().sum::<i64>();
        oracle += scored
            .clone()
            .map(|step| (limit - peak(step)).max(0))
            .sum::<i64>();
        let is_overrun = |step: &usize| offers[*step] > 0 && offers[*step] + peak(*step) > limit;
        overruns.push(scored.clone().filter(is_overrun).count() as f64 / scored.len() as f64);
    }
    let share = |sum: i64| sum as f64 / size as f64 / (scored.len() * nodes.len()) as f64;
    let worst = overruns.iter().copied().fold(0.0, f64::max);
    [
        share(offered),
        overruns.iter().sum::<f64>() / nodes.len() as f64,
        worst,
        share(oracle),
    ]
}

#[test]
fn the_figures_are_those_of_the_offers_written() {
    let mut samples = samples(3 * DAY as i64);
    // No policy foresees this.
    (samples[1500].millicores, samples[1500].mebibytes) = (15_000, 60_000);
    // For three hours nothing runs on b.
    samples.retain(|sample| {
        sample.node == "a" || !(500..536).contains(&((sample.time - START) / STEP))
    });
    for policy in ["percentile", "calibrated"] {
        let replayed = replay(csv(&samples), &[SIZE[0], SIZE[1], "--policy", policy]).unwrap();
        for (resource, name) in ["cpu", "memory"].into_iter().enumerate() {
            let policies = &replayed.summary["policies"];
            let ours = &policies[policy][name];
            let printed = [
                &ours["offered"],
                &ours["overrun"],
                &ours["worstNodeOverrun"],
                &policies["oracle"][name]["offered"],
            ];
            for (printed, expected) in
                printed
                    .into_iter()
                    .zip(score(&samples, &replayed.offers, 3 * DAY, resource))
            {
                assert!(
                    expected > 0.0 && (printed.as_f64().unwrap() - expected).abs() < 1e-9,
                    "{policy} {name}: {printed}, not {expected}"
                );
            }
        }
    }
}

#[test]
fn later_rows_change_no_earlier_offer() {
    let flags = [SIZE[0], SIZE[1], "--policy=calibrated"];
    let [shorter, longer] =
        [400, 600].map(|steps| replay(csv(&samples(steps)), &flags).unwrap().offers);
    let next = longer.strip_prefix(&shorter).unwrap();
    assert!(next[..10].parse::<i64>().unwrap() >= START + 400 * STEP);
}

#[test]
fn offers_follow_the_live_formula_with_sizes_and_levels_from_columns() {
    let rows = (0..5).map(|step| {
        // A change of 50m, which is under the update threshold.
        let (time, request) = (START + step * STEP, 2000 + step / 4 * 50);
        format!(
            "{time},a,shop,web,app,1,0,4,0,10,100Gi,\n{time},a,shop,db,app,1,0,{request}m,8Gi,10,100Gi,HLS\n\
             {time},a,shop,batch,app,5,9Gi,,,10,100Gi,be\n"
        )
    });
    let trace = format!(
        "{HEADER},node_cpu,node_memory,qos\n{}",
        rows.collect::<String>()
    );
    let replayed = replay(&trace, &SIZE).unwrap();
    // 10 cores less 1 of overhead and 2 of HLS; web's request until it is warm, then its estimate.
    let (memory, warm) = (82 * GI - 10_000_000, START + 3 * STEP);
    assert_eq!(
        replayed.offers,
        format!("time,node,cpu,memory\n{START},a,3000,{memory}\n{warm},a,5984,{memory}\n")
    );
    // 60% of the node, less the 2 cores that are in use by all but the BE pod.
    assert_eq!(
        replayed.summary["policies"]["koordinator"]["cpu"]["offeredTotal"],
        4000
    );

    let folder = Folder::new();
    let text =
        String::from_utf8(headroom(&["replay", &folder.write("trace", trace)]).stdout).unwrap();
    let words: Vec<_> = text.split_whitespace().collect();
    assert!(
        words
            .join(" ")
            .contains("koordinator threshold 0.6 40.0% 4.0 cores 0.0 cores 0.00% none"),
        "{text}"
    );
}

#[test]
fn a_file_as_people_save_it_gives_the_same_result() {
    let clean = csv(&samples(40));
    let mut shuffled = samples(40);
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    let rfc_3339 = |cells: Vec<&str>| {
        let time = cells[0]
            .parse()
            .map(|time| jiff::Timestamp::from_second(time).unwrap().to_string());
        [&[time.as_deref().unwrap_or("time")], &cells[1..]]
            .concat()
            .join(",")
    };
    let in_cores = |cells: Vec<&str>| {
        let cpu = cells[5]
            .strip_suffix('m')
            .map(|cpu| format!("{},{}0", &cpu[..1], &cpu[1..]));
        [&cells[..5], &[cpu.as_deref().unwrap_or("cpu")], &cells[6..]]
            .concat()
            .join(";")
    };
    let (first_half, second_half) =
        clean.split_at(clean.find(&(START + 20 * STEP).to_string()).unwrap());
    let texts = [
        ("BOM", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("CR", clean.replace('\n', "\r")),
        ("no last newline", clean.trim_end().into()),
        ("semicolons", clean.replace(',', ";")),
        ("decimal commas", each_line(&clean, in_cores)),
        ("tabs", clean.replace(',', "\t")),
        ("spaces", clean.replace(',', " , ")),
        (
            "quotes",
            each_line(&clean, |cells| format!("\"{}\"\r", cells.join("\",\""))),
        ),
        (
            "column order",
            each_line(&clean, |cells| {
                Vec::from_iter(cells.into_iter().rev()).join(",")
            }),
        ),
        (
            "another column",
            each_line(&clean, |cells| format!("note,{}", cells.join(","))),
        ),
        (
            "header case",
            clean.replace(HEADER, &HEADER.to_uppercase().replace('_', " ")),
        ),
        ("title", format!("Usage by node, pod and time,,\n\n{clean}")),
        ("blank rows", clean.replace('\n', "\n\n,,,,,,,,\n")),
        ("RFC 3339", each_line(&clean, rfc_3339)),
        ("unsorted", csv(&shuffled)),
        (
            "joined files",
            format!("{first_half}{HEADER}\n{second_half}"),
        ),
    ];
    let utf_16 = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let encoded = [
        ("UTF-16", utf_16),
        ("gzip", gzipped(&clean)),
        (
            "gzip in parts",
            [gzipped(first_half), gzipped(second_half)].concat(),
        ),
    ];
    let expected = replay(&clean, &SIZE);
    assert_eq!(expected.as_ref().unwrap().summary["rows"], 104);
    for (name, bytes) in texts
        .map(|(name, text)| (name, text.into_bytes()))
        .into_iter()
        .chain(encoded)
    {
        assert_eq!(replay(bytes, &SIZE), expected, "{name}");
    }

    let mut piped = Command::new(binary());
    piped
        .args(["replay", "-", "-o", "json"])
        .args(SIZE)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut piped = piped.spawn().unwrap();
    piped
        .stdin
        .take()
        .unwrap()
        .write_all(csv(&shuffled).as_bytes())
        .unwrap();
    let summary: Value = serde_json::from_slice(&piped.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(summary, expected.unwrap().summary);
}

#[test]
fn an_ambiguous_file_is_refused_with_line_and_cause() {
    let first = "1700000000,a,shop,web,app,1,1Gi,2,2Gi";
    for (row, cause) in [
        ("#VALUE!,a,shop,db,app,1,1Gi,2,2Gi", "in the time column"),
        (
            "01/02/2024,a,shop,db,app,1,1Gi,2,2Gi",
            "neither Unix seconds nor",
        ),
        (
            "2024-01-02 03:04:05,a,shop,db,app,1,1Gi,2,2Gi",
            "has no time zone",
        ),
        (
            "1700000000,a,shop,db,app,\"1,250\",1Gi,2,2Gi",
            "decimals or thousands",
        ),
        ("1700000000,a,shop,db,app,0,5,1Gi,2,2Gi", "has 10 cells"),
        ("1700000000,a,shop,db,app,1", "has 6 cells"),
        (
            "1700000000,a,shop,db,app,,1Gi,2,2Gi",
            "the cpu column is empty",
        ),
        ("1700000000,a,shop,db,app,-1,1Gi,2,2Gi", "negative"),
        (
            "1700000000,a,shop,db,app,1,1GB,2,2Gi",
            "memory column: \"1GB\"",
        ),
        (
            "1700000000,a,shop,db,app,1,512m,2,2Gi",
            "thousandths of a byte",
        ),
        (
            "1700000000,a,shop,web,app,3,1Gi,2,2Gi",
            "same time on line 3",
        ),
        ("1700000001,a,shop,db,app,1,1Gi,2,2Gi", "differs a little"),
        (
            "45244.925926,a,shop,db,app,1,1Gi,2,2Gi",
            "a spreadsheet's count of days",
        ),
        (
            "20231114,a,shop,db,app,1,1Gi,2,2Gi",
            "digits without separators",
        ),
        (
            "202311142213,a,shop,db,app,1,1Gi,2,2Gi",
            "digits without separators",
        ),
        (
            "1700000000,a,shop,db,app,30000,1Gi,2,2Gi",
            "30000 cores on a node of 16",
        ),
        (
            "1700000000,a,shop,db,app,1,1Gi,500,2Gi",
            "500 cores on a node of 16",
        ),
        (
            "1700000000,a,shop,db,app,1,900Gi,2,2Gi",
            "900.0Gi of memory on a node of 64.0Gi",
        ),
        (
            "1700000000,a,shop,\"db,app,1,1Gi,2,2Gi",
            "a quote is left open",
        ),
    ] {
        for end in ["\n", "\r\n"] {
            let message = replay(["A title", HEADER, first, row, ""].join(end), &SIZE).unwrap_err();
            assert!(
                message.contains("line 4: ") && message.contains(cause),
                "{message}"
            );
        }
    }
    let whole = gzipped(&csv(&samples(4000)));
    for (trace, cause) in [
        (Vec::new(), "empty"),
        (HEADER.into(), "no usage"),
        (first.into(), "no header"),
        (
            HEADER.replace(",memory,", ",mem,").into(),
            "line 1: the header lacks memory",
        ),
        (format!("{HEADER},CPU").into(), "two cpu columns"),
        (
            format!("{HEADER}\n\"{}", "x".repeat(2 << 20)).into(),
            "line 2: the row is longer",
        ),
        (whole[..whole.len() - 100].to_vec(), "cut short"),
    ] {
        let message = replay(trace, &SIZE).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    let message = replay(csv(&samples(1)), &SIZE[..1]).unwrap_err();
    assert!(message.contains("pass --node-memory"), "{message}");
}

#[test]
fn a_failed_replay_overwrites_nothing() {
    let folder = Folder::new();
    let trace = csv(&samples(9));
    let offers = folder.write("offers.csv", &trace);
    let bad = folder.write("bad.csv", format!("{trace}nonsense\n"));
    for (input, cause) in [(&bad, "line 29"), (&offers, "it is the trace")] {
        let message = folder.replay(&[input, SIZE[0], SIZE[1]]).unwrap_err();
        assert!(message.contains(cause), "{message}");
        assert_eq!(fs::read_to_string(&offers).unwrap(), trace);
    }
}

#[test]
fn the_report_stands_alone_and_shows_names_as_text() {
    let trace = csv(&samples(400)).replace(",b,", ",<script>b</script>,");
    let folder = Folder::new();
    let path = folder.path("report.html");
    let reported = replay(&trace, &[SIZE[0], SIZE[1], "--report", &path]);
    assert_eq!(reported, replay(&trace, &SIZE));
    let page = fs::read_to_string(path).unwrap();
    for (text, count) in [
        ("offered against overrun rate", 2),
        ("usage and offers over time", 4),
        ("<b>&#60;script&#62;b", 1),
        ("<script", 0),
        ("//", 0),
        ("NaN", 0),
    ] {
        assert_eq!(page.matches(text).count(), count, "{text}");
    }
}
