//! Flags, and the wiring of features.

mod agent;
mod colocation;
mod connection;
mod controllers;
mod diagnostics;
mod explain;
mod go_style;
mod grafana;
mod ignored;
mod members;
mod npu;
mod process;
mod render;
mod replay;
mod run;
mod serving;
mod sharing;
mod tuning;
mod uninstall;
mod values;
mod webhook;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::runtime::{describe, heap};

/// Offers unused CPU and memory to best-effort pods, and runs the Ascend NPU stack.
#[derive(Parser)]
#[command(name = "headroom", version, args_override_self = true)]
enum Command {
    /// Run the operator. Flags without a command mean this one
    Run(Box<run::Flags>),
    /// Run the node agent
    Agent(Box<agent::Flags>),
    /// Show each offer and what it is made of
    Explain(explain::Flags),
    /// Show what a usage trace would have been offered, and at what risk
    Replay(Box<replay::Flags>),
    /// Print the objects that an NPUClusterPolicy would create
    Render(render::Flags),
    /// Print the CustomResourceDefinitions
    Crds,
    /// Take back what the operator wrote
    Uninstall(uninstall::Flags),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Every command and flag.
pub fn command() -> clap::Command {
    Command::command()
}

pub fn main() -> ExitCode {
    let command = Command::parse_from(go_style::translate(
        std::env::args_os(),
        &Command::command(),
    ));
    crate::runtime::crypto_provider();
    let outcome = match command {
        Command::Run(flags) => {
            heap::share();
            process::block_on(flags.run())
        }
        Command::Agent(flags) => flags.run(),
        Command::Explain(flags) => process::block_on(flags.run()),
        Command::Replay(flags) => flags.run(),
        Command::Render(flags) => flags.run(),
        Command::Crds => process::print_yaml(&controllers::crds()),
        Command::Uninstall(flags) => process::block_on(flags.run()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "headroom", &mut script);
            process::print(&String::from_utf8_lossy(&script))
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", describe(&*error));
            ExitCode::FAILURE
        }
    }
}
