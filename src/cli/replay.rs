//! `headroom replay`

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::{StatusCode, Url};

use super::{
    process,
    tuning::TuningFlags,
    values::{Format, period},
};
use crate::{
    model::{
        quantity::QuantityError,
        time::{DAY, Moment},
        units::{Amount, Bytes, Millicores, Resources},
    },
    replay::{
        NodeSize, Outcome, Settings,
        prometheus::{self, FetchError, LabelMatch, Window},
        report, trace,
    },
    runtime::{
        http_client::{self, BodyError},
        now,
    },
};

/// A little more than Prometheus gives a query by default.
const QUERY_DEADLINE: Duration = Duration::from_secs(150);
const LARGEST_REPLY: usize = 256 << 20;
const SHOWN_ERROR_CHARACTERS: usize = 300;

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// A CSV file, plain or gzipped, with the columns
    /// time,node,namespace,pod,container,cpu,memory,cpu_request,memory_request; - is standard input
    #[arg(required_unless_present = "prometheus", conflicts_with = "prometheus")]
    trace: Option<PathBuf>,
    /// Allocatable CPU of a node whose size is not in the data, such as 64
    #[arg(long, value_parser = size::<Millicores>, value_name = "CORES")]
    node_cpu: Option<Millicores>,
    /// Allocatable memory of a node whose size is not in the data, such as 512Gi
    #[arg(long, value_parser = size::<Bytes>, value_name = "BYTES")]
    node_memory: Option<Bytes>,
    /// Write the offers of --policy to this CSV file: time,node,cpu,memory in Unix seconds, millicores and bytes. A row holds until that node's next
    #[arg(long, value_name = "FILE")]
    offers: Option<PathBuf>,
    /// Write one HTML page, without scripts or links: the verdict, capacity against risk for several settings, and each node over time
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Also say how many jobs of this size fit, such as 2,4Gi
    #[arg(long, value_parser = job, value_name = "CPU,MEMORY")]
    job: Option<Resources>,
    /// The price of a core for an hour, to turn what is reclaimed into money
    #[arg(long, value_parser = price, value_name = "PRICE")]
    cpu_price: Option<f64>,
    /// The price of a GiB of memory for an hour
    #[arg(long, value_parser = price, value_name = "PRICE")]
    memory_price: Option<f64>,
    /// How the figures are printed
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
    #[command(flatten)]
    history: PrometheusFlags,
    #[command(flatten)]
    tuning: TuningFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Prometheus")]
struct PrometheusFlags {
    /// Take the history from this Prometheus instead of a file. A user and password in the URL are sent as basic authentication
    #[arg(long, value_name = "URL")]
    prometheus: Option<String>,
    /// How much history to take, such as 14d or 36h
    #[arg(long, default_value = "14d", value_parser = days, value_name = "DURATION", conflicts_with = "trace")]
    since: Duration,
    /// Where the history ends, in RFC 3339 [default: now]
    #[arg(long, value_name = "TIME", conflicts_with = "trace")]
    until: Option<jiff::Timestamp>,
    /// Time between samples, from 15s to 5m. A shorter step sees shorter spikes
    #[arg(long, default_value = "5m", value_parser = step, value_name = "DURATION", conflicts_with = "trace")]
    step: Duration,
    /// Use only series with this label, such as cluster=production, if the server holds several clusters. May be repeated
    #[arg(long, value_name = "NAME=VALUE", conflicts_with = "trace")]
    prometheus_label: Vec<LabelMatch>,
    /// Send the bearer token in this file
    #[arg(long, value_name = "FILE", conflicts_with = "trace")]
    prometheus_token_file: Option<PathBuf>,
}

impl Flags {
    pub fn run(self) -> anyhow::Result<()> {
        let settings = Settings {
            tuning: self.tuning.tuning()?,
            node_size: NodeSize {
                cpu: self.node_cpu,
                memory: self.node_memory,
            },
            offers: self.offers.is_some(),
            report: self.report.is_some(),
            job: self.job,
            prices: [self.cpu_price, self.memory_price],
        };
        self.check_outputs()?;
        let mut outcome = self.replay(settings)?;
        if let (Some(path), Some(offers)) = (&self.offers, &mut outcome.offers) {
            save(path, |file| std::io::copy(offers, file).map(drop))?;
        }
        if let Some(path) = &self.report {
            save(path, |file| write!(file, "{}", report::Page(&outcome)))?;
        }
        match self.output {
            Format::Text => process::print(&outcome.text()),
            Format::Json => process::print_json(&outcome.summary()),
        }
    }

    fn replay(&self, settings: Settings) -> anyhow::Result<Outcome> {
        // It draws only on a terminal.
        let progress = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template(
                "{msg} {wide_bar} {percent}%, {eta} left",
            )?)
            .with_message("replaying")
            .with_finish(ProgressFinish::AndClear);
        let Some(path) = &self.trace else {
            return self.history.replay(settings, &progress);
        };
        let path = if path == "-" {
            Path::new("/dev/stdin")
        } else {
            path
        };
        File::open(path)
            .map_err(Into::into)
            .and_then(|file| trace::replay(file, settings, &progress))
            .with_context(|| path.display().to_string())
    }

    /// Before the replay, which may take long. The files themselves are written only after it.
    fn check_outputs(&self) -> anyhow::Result<()> {
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let trace = self.trace.as_deref().and_then(identity);
        for path in [&self.offers, &self.report].into_iter().flatten() {
            let (shown, folder) = (path.display(), path.with_file_name("."));
            ensure!(!path.is_dir(), "cannot write {shown}: it is a folder");
            ensure!(
                folder.is_dir(),
                "cannot write {shown}: its folder does not exist"
            );
            ensure!(
                trace.is_none() || identity(path) != trace,
                "cannot write {shown}: it is the trace"
            );
        }
        ensure!(
            self.offers.is_none() || self.offers != self.report,
            "--offers and --report name the same file"
        );
        Ok(())
    }
}

impl PrometheusFlags {
    fn replay(&self, settings: Settings, progress: &ProgressBar) -> anyhow::Result<Outcome> {
        // Parsed here, since clap would print a bad URL along with any password in it.
        let mut url = (self.prometheus.as_deref())
            .and_then(|text| Url::parse(text).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .context("--prometheus must be a URL such as http://localhost:9090")?;
        url.set_path(&format!(
            "{}/api/v1/query_range",
            url.path().trim_end_matches('/')
        ));
        let token = self.prometheus_token_file.as_ref().map(|path| {
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
        });
        let token = token.transpose()?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let client = http_client::builder(QUERY_DEADLINE).build()?;
        let fetch = |query: &str, Window { start, end, step }| {
            let mut request = (client.get(url.clone()).query(&[("query", query)])).query(&[
                ("start", start),
                ("end", end),
                ("step", step),
            ]);
            if let Some(token) = &token {
                request = request.bearer_auth(token.trim());
            }
            runtime.block_on(send(request))
        };
        let request = prometheus::Request {
            until: self.until.map_or_else(now, Moment::from),
            since: self.since,
            step: self.step,
            labels: self.prometheus_label.clone(),
        };
        prometheus::replay(&fetch, &request, settings, progress)
    }
}

async fn send(request: reqwest::RequestBuilder) -> Result<Vec<u8>, FetchError> {
    let failed = |error: reqwest::Error| match error.is_timeout() && !error.is_connect() {
        true => FetchError::TooMuch(error.without_url().into()),
        false => FetchError::Failed(error.without_url().into()),
    };
    let response = request.send().await.map_err(failed)?;
    let status = response.status();
    let body = match http_client::read_body(response, LARGEST_REPLY).await {
        Ok(body) if status.is_success() => return Ok(body),
        Ok(body) => body,
        Err(BodyError::Transfer(error)) => return Err(failed(error)),
        Err(error) => return Err(FetchError::TooMuch(error.into())),
    };
    let reply = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
    let text = String::from_utf8_lossy(&body);
    let said = reply["error"].as_str().unwrap_or(text.trim());
    let said: String = said.chars().take(SHOWN_ERROR_CHARACTERS).collect();
    let error = anyhow!("it answered {status}: {said:?}");
    // Prometheus answers 422 to a query of too many samples, and 503 to one that took too long.
    Err(match status {
        StatusCode::UNPROCESSABLE_ENTITY
        | StatusCode::SERVICE_UNAVAILABLE
        | StatusCode::GATEWAY_TIMEOUT => FetchError::TooMuch(error),
        _ => FetchError::Failed(error),
    })
}

fn save(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let saved = File::create(path).map(BufWriter::new).and_then(|mut file| {
        write(&mut file)?;
        file.flush()
    });
    saved.with_context(|| format!("cannot write {}", path.display()))
}

fn size<A: Amount + FromStr<Err = QuantityError>>(text: &str) -> anyhow::Result<A> {
    trace::above_zero(text.parse()?)
}

fn job(text: &str) -> Result<Resources, &'static str> {
    let amounts = text.split_once(',').and_then(|(cpu, memory)| {
        Some(Resources::new(
            cpu.trim().parse().ok()?,
            memory.trim().parse().ok()?,
        ))
    });
    // A memory without its unit would be a few bytes.
    (amounts.filter(|job| job.cpu.0 > 0 && job.memory >= Bytes::mebibytes(1)))
        .ok_or("expected cores above 0 and at least 1Mi of memory, such as 2,4Gi")
}

fn price(text: &str) -> Result<f64, &'static str> {
    (text
        .parse()
        .ok()
        .filter(|price| (0.0..1e12).contains(price)))
    .ok_or("expected a number such as 0.03, without a currency")
}

/// A [`period`], or whole days or weeks as Prometheus writes them.
fn days(text: &str) -> Result<Duration, &'static str> {
    let whole = |suffix, unit: Duration| {
        let count: u16 = text.strip_suffix(suffix)?.parse().ok()?;
        (count > 0).then(|| unit * count.into())
    };
    (whole('d', DAY).or_else(|| whole('w', 7 * DAY)))
        .or_else(|| period(text).ok())
        .ok_or("expected a duration such as 14d, 2w or 36h")
}

fn step(text: &str) -> Result<Duration, &'static str> {
    let is_supported =
        |step: &Duration| (15..=300).contains(&step.as_secs()) && step.subsec_nanos() == 0;
    (period(text).ok().filter(is_supported)).ok_or("expected whole seconds from 15s to 5m")
}
