//! The docs against the product: the references, the links and the tutorial.

use std::{collections::BTreeSet, fs, process::Command};

use support::{ControlPlane, Operator, eventually, simulation, source};

use crate::command_line::files;

fn page(name: &str) -> String {
    fs::read_to_string(source("docs").join(name)).unwrap()
}

/// A row of flags.md.
fn row(flag: &clap::Arg) -> String {
    let short = flag.get_short().map(|letter| format!("`-{letter}`"));
    let long = flag.get_long_and_visible_aliases().into_iter().flatten();
    let mut names: Vec<_> = short
        .into_iter()
        .chain(long.map(|name| format!("`--{name}`")))
        .collect();
    if flag.is_positional() {
        names.push(format!("`{}`", flag.get_id().as_str().to_uppercase()));
    }
    let variable = flag.get_env().map(|name| format!("`${}`", name.display()));
    let defaults = flag
        .get_default_values()
        .iter()
        .map(|it| format!("`{}`", it.display()));
    let defaults: Vec<_> = variable.into_iter().chain(defaults).collect();
    let mut meaning = flag
        .get_long_help()
        .or(flag.get_help())
        .unwrap()
        .to_string();
    let values = flag.get_possible_values().into_iter();
    let values = values.filter(|value| !["true", "false"].contains(&value.get_name()));
    for (index, value) in values.enumerate() {
        let help = value
            .get_help()
            .map(|help| format!(" ({help})"))
            .unwrap_or_default();
        meaning += &format!(
            "{} `{}`{help}",
            if index == 0 { ". Values:" } else { "," },
            value.get_name()
        );
    }
    let meaning = meaning.replace('\n', " ").replace('|', "\\|");
    format!(
        "| {} | {} | {meaning} |\n",
        names.join(", "),
        defaults.join(", ")
    )
}

/// Every command with its flags. A group that an earlier command has too is only named.
fn flag_reference() -> String {
    let (mut text, mut shown) = (String::new(), BTreeSet::new());
    for command in headroom::internals::command().get_subcommands() {
        text += &format!(
            "\n## headroom {}\n\n{}.\n",
            command.get_name(),
            command.get_about().unwrap()
        );
        let flags: Vec<_> = command
            .get_arguments()
            .filter(|it| !it.is_hide_set())
            .collect();
        let mut headings: Vec<_> = flags.iter().map(|it| it.get_help_heading()).collect();
        let mut seen = BTreeSet::new();
        headings.retain(|heading| seen.insert(*heading));
        for heading in headings {
            let rows: String = (flags.iter().filter(|it| it.get_help_heading() == heading))
                .map(|it| row(it))
                .collect();
            let title = heading.unwrap_or("Flag");
            text += &match shown.insert(rows.clone()) {
                true => format!("\n| {title} | Default | Meaning |\n|---|---|---|\n{rows}"),
                false => format!("\nIt also takes the flags under \"{title}\" above.\n"),
            };
        }
    }
    text
}

#[test]
fn the_flag_reference_is_current() {
    const MARK: &str = "<!-- `make docs` generates the rest from `--help`. -->\n";
    let stored = page("flags.md");
    let current = format!(
        "{}{MARK}{}",
        stored.split_once(MARK).unwrap().0,
        flag_reference()
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(source("docs/flags.md"), &current).unwrap();
    }
    assert!(page("flags.md") == current, "run `make docs`");
}

/// The names of our metrics that stand between two `quote`s in `text`.
fn metric_names(text: &str, quote: char) -> BTreeSet<String> {
    let start = format!("{quote}headroom_");
    let names = text
        .split(&start)
        .skip(1)
        .filter_map(|rest| rest.split_once(quote));
    let names = names.map(|(name, _)| format!("headroom_{name}"));
    names
        .flat_map(|name| ["cpu_cores", "memory_bytes"].map(|unit| name.replace("{unit}", unit)))
        .collect()
}

#[test]
fn the_metric_reference_lists_just_what_the_code_has() {
    let reference = page("metrics.md");
    let first_cells: String = reference
        .lines()
        .filter_map(|line| line.split('|').nth(1))
        .collect();
    let listed = metric_names(&first_cells, '`');
    let served = metric_names(&files(&source("src")).concat(), '"');
    let differing: Vec<_> = listed.symmetric_difference(&served).collect();
    assert!(differing.is_empty(), "{differing:?}");
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(
            |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter),
            "",
        )
    };
    let pages = fs::read_dir(source("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut broken = Vec::new();
    for path in pages.chain(["README.md", "CHANGELOG.md"].map(source)) {
        let text = fs::read_to_string(&path).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let has_part = |text: String| {
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == part)
            };
            if !target.exists()
                || !(part.is_empty() || has_part(fs::read_to_string(target).unwrap()))
            {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// Runs each `sh` block. A `text` block after it lists lines of its output, where `…` is anything.
#[tokio::test(flavor = "multi_thread")]
async fn the_tutorial_works() {
    let mut plane = ControlPlane::start().await;
    plane.start_scheduler();
    plane.install(&["colocation", "webhook"]);
    let flags = [
        "--controllers=colocation,webhook",
        "--be-resource-recommend-period=1s",
    ];
    let operator = Operator::start_with_webhook(&plane, &flags).await;
    let mut nodes = simulation::Simulation::create(&plane).await;
    nodes.start_reporting(&plane, &operator).await;
    eventually("the demo's first offers", async || {
        plane.api.headroom("node-a").await.get("reason").map(drop)
    })
    .await;
    let exports = simulation::exports(&plane, &operator);

    let (tutorial, mut output, mut checked) = (page("tutorial.md"), String::new(), 0);
    for block in tutorial.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => {
                let mut shell = Command::new("bash");
                shell.args(["-euo", "pipefail", "-c", &format!("{exports}{commands}")]);
                let ran = shell.current_dir(plane.directory()).output().unwrap();
                output = support::printed(ran).unwrap_or_else(|error| panic!("{commands}{error}"));
            }
            ("text", expected) => {
                for line in expected.lines() {
                    assert!(
                        output.lines().any(|it| fits(line, it)),
                        "{line}\nis not in\n{output}"
                    );
                    checked += 1;
                }
            }
            (language, _) => assert_eq!(language, "console", "what the reader runs to get here"),
        }
    }
    assert!(checked > 10);
}

/// Runs the commands of the manual's "Going back".
pub fn go_back(plane: &ControlPlane) {
    let manual = page("install.md");
    let section = manual.split_once("## Going back").unwrap().1;
    let commands = section.split("```").nth(1).unwrap();
    let kubectl = support::tool("kubectl");
    let script = format!(
        "kubectl() {{ {:?} \"$@\"; }}{}",
        kubectl.get_program(),
        commands.strip_prefix("sh").unwrap()
    );
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", &script]);
    shell.env("KUBECONFIG", plane.admin_kubeconfig());
    shell.env("KUBECACHEDIR", plane.directory().join("kubectl-cache"));
    support::printed(shell.output().unwrap()).unwrap();
}

fn fits(pattern: &str, line: &str) -> bool {
    let squeeze = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let line = squeeze(line);
    let mut parts = pattern.split('…').map(squeeze);
    parts
        .try_fold(line.as_str(), |rest, part| Some(rest.split_once(&part)?.1))
        .is_some()
}
