//! Leader election on a Lease. Every write is a compare-and-swap on its resourceVersion, and
//! expiry is judged on our own monotonic clock, so clock skew between replicas doesn't matter.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, ResourceExt};
use tokio::time::{sleep_until, timeout, timeout_at};
use tracing::{info, warn};

use super::{
    leadership::{Leadership, Role},
    requests::{explain, post_params},
    tasks::Tasks,
};

const REPORT_ADDRESS: &str = "colocation.openfuyao.com/report-address";
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Election {
    pub lease_name: String,
    pub lease_duration: Duration,
    /// Published on the Lease, for standbys to forward usage reports to.
    pub report_address: Option<SocketAddr>,
}

pub(super) struct Elector {
    leases: Api<Lease>,
    election: Election,
    identity: String,
    leadership: Leadership,
    term: u64,
    /// The Lease's last resourceVersion (`None` if absent), and when we first saw it.
    observed: Option<(Option<String>, Instant)>,
}

impl Elector {
    pub fn new(
        leases: Api<Lease>,
        election: Election,
        identity: String,
        leadership: Leadership,
    ) -> Self {
        Self {
            leases,
            election,
            identity,
            leadership,
            term: 0,
            observed: None,
        }
    }

    /// Contends until `tasks` stops, then hands the Lease over.
    pub async fn run(mut self, tasks: Tasks) {
        tokio::select! {
            () = self.contend() => {}
            () = tasks.stopping() => {}
        }
        self.follow(None);
        if !matches!(timeout(RELEASE_TIMEOUT, self.release()).await, Ok(Ok(()))) {
            warn!("could not release the Lease; a standby takes over when it expires");
        }
    }

    /// A leader stops a third of the lease early, which leaves its last requests time to land.
    fn write_window(&self) -> Duration {
        self.election.lease_duration * 2 / 3
    }

    async fn contend(&mut self) {
        let retry_period = (self.election.lease_duration / 8).min(Duration::from_secs(2));
        loop {
            let started = Instant::now();
            let give_up = self.or_term_end(started + self.write_window() / 2);
            match timeout_at(give_up.into(), self.attempt()).await {
                Ok(Ok(())) => {}
                Ok(Err(kube::Error::Api(status))) if status.code == 409 => {}
                Ok(Err(error)) => warn!(error = explain(&error), "cannot reach the Lease"),
                Err(_) => warn!("the API server did not answer for the Lease in time"),
            }
            sleep_until(self.or_term_end(started + retry_period).into()).await;
            if self.term_end().is_some() && !self.leadership.is_leader() {
                self.follow(None);
            }
        }
    }

    fn term_end(&self) -> Option<Instant> {
        match *self.leadership.0.borrow() {
            Role::Leader { until, .. } => until,
            Role::Standby { .. } => None,
        }
    }

    fn or_term_end(&self, instant: Instant) -> Instant {
        self.term_end().map_or(instant, |end| end.min(instant))
    }

    async fn attempt(&mut self) -> kube::Result<()> {
        let started = Instant::now();
        let lease = self.leases.get_opt(&self.election.lease_name).await?;
        if !self.may_claim(lease.as_ref()) {
            let address = lease
                .as_ref()
                .and_then(|lease| lease.annotations().get(REPORT_ADDRESS));
            self.follow(address.and_then(|address| address.parse().ok()));
            return Ok(());
        }
        match lease {
            Some(lease) => {
                self.leases
                    .replace(
                        &self.election.lease_name,
                        &post_params(),
                        &self.claimed(lease),
                    )
                    .await?
            }
            None => {
                self.leases
                    .create(&post_params(), &self.claimed(Lease::default()))
                    .await?
            }
        };
        if !self.leadership.is_leader() {
            self.term += 1;
            info!(identity = self.identity, "leading");
        }
        let until = Some(started + self.write_window());
        self.leadership.0.send_replace(Role::Leader {
            term: self.term,
            until,
        });
        Ok(())
    }

    fn may_claim(&mut self, lease: Option<&Lease>) -> bool {
        let version = lease.and_then(ResourceExt::resource_version);
        let first_look = self.observed.is_none();
        let unchanged_for = match &self.observed {
            Some((seen, since)) if *seen == version => since.elapsed(),
            _ => {
                self.observed = Some((version, Instant::now()));
                Duration::ZERO
            }
        };
        let Some(lease) = lease else {
            // Whoever held a Lease that was deleted may still believe that it leads.
            if first_look {
                self.observed = None;
            }
            return first_look
                || self.leadership.is_leader()
                || unchanged_for >= self.election.lease_duration;
        };
        let seconds = lease
            .spec
            .as_ref()
            .and_then(|spec| spec.lease_duration_seconds);
        let duration = seconds
            .and_then(|seconds| u64::try_from(seconds).ok())
            .map_or(self.election.lease_duration, Duration::from_secs);
        holder(lease).is_none_or(|holder| *holder == self.identity) || unchanged_for >= duration
    }

    fn claimed(&self, mut lease: Lease) -> Lease {
        let now = Some(MicroTime(jiff::Timestamp::now()));
        let renewing = holder(&lease) == Some(&self.identity);
        lease.metadata.name = Some(self.election.lease_name.clone());
        match self.election.report_address {
            Some(address) => lease
                .annotations_mut()
                .insert(REPORT_ADDRESS.into(), address.to_string()),
            None => lease.annotations_mut().remove(REPORT_ADDRESS),
        };
        let spec = lease.spec.get_or_insert_default();
        if !renewing {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = now.clone();
            spec.lease_transitions = Some(
                spec.lease_transitions
                    .map_or(0, |count| count.saturating_add(1)),
            );
        }
        spec.renew_time = now;
        spec.lease_duration_seconds =
            Some(self.election.lease_duration.as_secs_f64().ceil() as i32);
        lease
    }

    fn follow(&self, leader: Option<SocketAddr>) {
        if let Role::Leader { .. } = self.leadership.0.send_replace(Role::Standby { leader }) {
            info!("no longer leading");
        }
    }

    async fn release(&self) -> kube::Result<()> {
        loop {
            let lease = self.leases.get_opt(&self.election.lease_name).await?;
            let Some(mut lease) = lease.filter(|lease| holder(lease) == Some(&self.identity))
            else {
                return Ok(());
            };
            lease.annotations_mut().remove(REPORT_ADDRESS);
            lease.spec.get_or_insert_default().holder_identity = None;
            match self
                .leases
                .replace(&self.election.lease_name, &post_params(), &lease)
                .await
            {
                // Our last renewal was still on its way.
                Err(kube::Error::Api(status)) if status.is_conflict() => {}
                result => return result.map(drop),
            }
        }
    }
}

/// By the wall clock, so only for a single look from outside the election.
pub fn is_held(lease: &Lease) -> bool {
    let expiry = lease.spec.as_ref().and_then(|spec| {
        Some(spec.renew_time.as_ref()?.0.as_second() + i64::from(spec.lease_duration_seconds?))
    });
    holder(lease).is_some() && expiry >= Some(jiff::Timestamp::now().as_second())
}

fn holder(lease: &Lease) -> Option<&String> {
    lease
        .spec
        .as_ref()?
        .holder_identity
        .as_ref()
        .filter(|holder| !holder.is_empty())
}
