//! The arithmetic of colocation. It knows no Kubernetes, no I/O and no clock.

pub mod breakdown;
pub mod calibration;
mod charges;
mod damping;
pub mod decision;
pub mod fair_share;
pub mod histogram;
pub mod history;
pub mod limits;
pub mod node;
pub mod offer;
pub mod pod;
pub mod qos;
pub mod quantity;
pub mod reason;
pub mod sharing;
pub mod state;
pub mod throttle;
pub mod time;
pub mod timeline;
pub mod tuning;
pub mod units;
pub mod usage;
pub mod volatility;
pub mod workloads;

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
