//! `headroom render`

use std::{collections::BTreeSet, fs::File, io::Read, path::PathBuf};

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{npu::NpuFlags, process, values::dns_label};
use crate::{
    api::{keys::DEFAULT_NAMESPACE, npu::Policy},
    npu::{self, Catalog, Choices, ClusterFacts},
};

/// More than the API server would store.
const MAX_BYTES: u64 = 3 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// A file that holds an NPUClusterPolicy, or - for standard input; at most 3 MiB
    #[arg(short, long, value_name = "FILE")]
    filename: PathBuf,
    /// Print only the images, one a line, for a mirror
    #[arg(long)]
    images: bool,
    /// The architecture of the nodes that run Volcano's scheduler. The operator reads it from the nodes
    #[arg(long, default_value = "arm64", value_parser = ["arm64", "amd64"])]
    arch: String,
    /// The cluster's version of Kubernetes, which decides the version of Volcano in a new installation
    #[arg(long, default_value = "1.34", value_parser = minor_version, value_name = "VERSION")]
    kubernetes_version: u32,
    /// The operator's namespace
    #[arg(long, default_value = DEFAULT_NAMESPACE, value_parser = dns_label, value_name = "NAME")]
    namespace: String,
    #[command(flatten)]
    npu: NpuFlags,
}

impl Flags {
    pub fn run(self) -> anyhow::Result<()> {
        let policy = (self.read())
            .with_context(|| format!("cannot read a policy from {}", self.filename.display()))?;
        for setting in policy.spec.unsupported() {
            eprintln!("warning: {setting} is not supported, and is left out");
        }
        let cluster = ClusterFacts {
            namespace: self.npu.namespaces(&self.namespace).of(&policy).into(),
            architecture: self.arch,
            choices: Choices::of(&policy, self.kubernetes_version),
            ..ClusterFacts::default()
        };
        let stack = npu::render(&Catalog::load()?, &policy.spec, &cluster);
        if self.images {
            let images: BTreeSet<_> = stack.iter().flat_map(|it| it.images()).collect();
            return process::print(&images.iter().flat_map(|it| [it, "\n"]).collect::<String>());
        }
        let mut objects = npu::shared(&stack);
        objects.extend(stack.iter().flat_map(|it| it.owned()));
        process::print_yaml(&objects)
    }

    fn read(&self) -> anyhow::Result<Policy> {
        let source: Box<dyn Read> = match self.filename.to_str() {
            Some("-") => Box::new(std::io::stdin()),
            _ => Box::new(File::open(&self.filename)?),
        };
        let mut bytes = Vec::new();
        let length = source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(length as u64 <= MAX_BYTES, "it is larger than 3 MiB");
        // Like kubectl, which takes UTF-16 after a byte order mark, as PowerShell writes it.
        let mut text = String::new();
        (DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(&*bytes))
        .read_to_string(&mut text)
        .context("it must be in UTF-8")?;
        npu::parse_policy(&text)
    }
}

fn minor_version(text: &str) -> Result<u32, &'static str> {
    crate::runtime::version::kubernetes_minor(text).ok_or("expected a version such as 1.34")
}
