//! Each section of a policy in the one shape that the renderer takes.

use std::collections::BTreeMap;

use crate::{
    api::npu::{
        PolicySpec,
        parts::{Basics, Image, Log, Managed, Resources, Workload},
        sections::{Flavor, MindIo},
    },
    npu::{
        component::{Component, ImageRole},
        defaults::Choices,
    },
};

const DEFAULT_DRIVER_VERSION: &str = "25.5.0";
/// Huawei's `hwMindX`.
const MINDX_USER: i64 = 9000;

/// What a policy says about one component.
#[derive(Default)]
pub struct Settings {
    pub workload: Workload,
    pub init_images: BTreeMap<ImageRole, Image>,
    pub log: Option<Log>,
    /// How the policy's values reach a command: as its environment, never as its text.
    pub variables: Vec<(&'static str, String)>,
    pub user: i64,
    pub group: i64,
    pub runtime_class: Option<String>,
    /// Whether this is the device plugin, and it splits chips on demand.
    pub splits_dynamically: bool,
}

impl Settings {
    pub fn of(component: Component, spec: &PolicySpec, choices: Choices) -> Self {
        let mut settings = section(component, spec, choices);
        let user = if component.is_per_node() {
            0
        } else {
            MINDX_USER
        };
        (settings.user, settings.group) = (user, user);
        if let Component::VolcanoController | Component::VolcanoScheduler = component {
            settings.user = spec.volcano.run_as_user.unwrap_or(user);
            settings.group = spec.volcano.run_as_group.unwrap_or(user);
            settings.workload.basics.managed.0 &= spec.volcano.flavor == Flavor::Mindcluster;
        }
        // The plugin hands out devices in the runtime's way only if it runs under it itself.
        if component == Component::DevicePlugin && spec.oci_runtime.basics.managed.0 {
            settings.runtime_class = Some(spec.operator.runtime_class().into());
        }
        settings.splits_dynamically =
            component == Component::DevicePlugin && spec.splits_dynamically();
        // The scheduler reads useClusterInfoManager only when it starts, and this restarts it.
        if component == Component::VolcanoScheduler && !spec.clusterd.workload.basics.managed.0 {
            settings = settings.variable("USE_CLUSTERD", false);
        }
        settings
    }

    pub fn is_managed(&self) -> bool {
        self.workload.basics.managed.0
    }

    fn new(workload: &Workload) -> Self {
        Self {
            workload: workload.clone(),
            ..Self::default()
        }
    }

    fn basic(basics: &Basics) -> Self {
        let mut settings = Self::default();
        settings.workload.basics = basics.clone();
        settings
    }

    fn image(mut self, role: ImageRole, image: &Image) -> Self {
        self.init_images.insert(role, image.clone());
        self
    }

    fn log(mut self, log: &Log) -> Self {
        self.log = Some(log.clone());
        self
    }

    fn variable(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    fn or_resources(mut self, older: &Resources) -> Self {
        let newer = std::mem::replace(&mut self.workload.resources, older.clone());
        self.workload.resources.limits.extend(newer.limits);
        self.workload.resources.requests.extend(newer.requests);
        self
    }
}

fn section(component: Component, spec: &PolicySpec, choices: Choices) -> Settings {
    use ImageRole::{Config, Init};
    let has_volcano = spec.uses_volcano();
    match component {
        Component::Driver => driver(spec)
            .image(Init, &spec.driver.init_image_spec)
            .log(&spec.driver.log_rotate.0),
        Component::Installer | Component::PackageCheck => {
            let mut settings =
                driver(spec).variable("NPU_REBOOT", spec.driver.upgrade_policy.install.reboot);
            settings.workload.basics.managed = Managed(true);
            settings.workload.basics.placement = Default::default();
            settings
        }
        Component::Runtime => Settings::basic(&spec.oci_runtime.basics)
            .image(Init, &spec.oci_runtime.init_runtime_image_spec)
            .image(Config, &spec.oci_runtime.init_config_image_spec)
            .variable("RUNTIME_CLASS", spec.operator.runtime_class())
            .variable("CHECK_INTERVAL", spec.oci_runtime.interval.0),
        Component::DevicePlugin => Settings::new(&spec.device_plugin.workload)
            .image(Init, &spec.device_plugin.init_image_spec)
            .log(&spec.device_plugin.log_rotate.0)
            .variable("USE_VOLCANO", has_volcano),
        Component::Trainer => Settings::new(&spec.trainer.workload)
            .image(Init, &spec.trainer.init_image_spec)
            .log(&spec.trainer.log_rotate)
            .variable("USE_VOLCANO", has_volcano),
        Component::NodeD => Settings::new(&spec.node_d.workload)
            .log(&spec.node_d.log_rotate.0)
            .variable("HEARTBEAT_INTERVAL", spec.node_d.heartbeat_interval.0)
            .variable("POLL_INTERVAL", spec.node_d.poll_interval.0),
        Component::VolcanoController => Settings::new(&spec.vccontroller.workload)
            .image(Init, &spec.vccontroller.init_image_spec)
            .or_resources(&spec.vccontroller.controller_resources),
        Component::VolcanoScheduler => Settings::new(&spec.vcscheduler.workload)
            .image(Init, &spec.vcscheduler.init_image_spec)
            .or_resources(&spec.vcscheduler.scheduler_resources),
        Component::ClusterD => {
            Settings::new(&spec.clusterd.workload).log(&spec.clusterd.log_rotate.0)
        }
        Component::Resilience => {
            let mut section = spec.rscontroller.clone().unwrap_or_default();
            section.basics.managed.0 &=
                spec.rscontroller.is_some() || choices.keeps_resilience_controller;
            let mut settings = Settings::basic(&section.basics).log(&section.log_rotate.0);
            settings.workload.command_spec = section.command_spec.clone();
            settings.or_resources(&section.resources)
        }
        Component::Exporter => {
            Settings::new(&spec.exporter.workload).log(&spec.exporter.log_rotate.0)
        }
        Component::MindIoTft => mindio(&spec.mindiotft),
        Component::MindIoAcp => mindio(&spec.mindioacp.mindio),
    }
}

fn driver(spec: &PolicySpec) -> Settings {
    let mut settings = Settings::basic(&spec.driver.basics);
    settings.workload.env = spec.driver.env.clone();
    let version = spec.driver.named_version();
    settings.variable("DRIVER_VERSION", version.unwrap_or(DEFAULT_DRIVER_VERSION))
}

fn mindio(section: &MindIo) -> Settings {
    let mut settings = Settings::basic(&section.basics);
    settings.workload.env = section.env.clone();
    settings
}
