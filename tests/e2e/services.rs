//! Stands in for kube-proxy, for the two Services that pods and the API server call.

use std::net::SocketAddr;

use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};

use support::{Api, ControlPlane, NAMESPACE};

pub const KUBERNETES: &str = "198.18.0.1:443";
/// As `overlays/` pins it.
const MANAGER: &str = "198.18.0.91";

pub async fn start(plane: &ControlPlane) {
    let api_server = SocketAddr::from(([127, 0, 0, 1], plane.port));
    forward(KUBERNETES, move || async move { Some(api_server) }).await;
    // The control plane's tunnel takes the API server's calls to the same port on loopback.
    for (host, port) in [("127.0.0.1", 443), (MANAGER, 8091)] {
        let api = plane.api.clone();
        forward(&format!("{host}:{port}"), move || {
            endpoint(api.clone(), port)
        })
        .await;
    }
}

async fn forward<F>(address: &str, backend: impl Fn() -> F + Send + 'static)
where
    F: Future<Output = Option<SocketAddr>> + Send + 'static,
{
    let listener = TcpListener::bind(address).await.unwrap();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let backend = backend();
            tokio::spawn(async move {
                let mut server = TcpStream::connect(backend.await?).await.ok()?;
                tokio::io::copy_bidirectional(&mut client, &mut server)
                    .await
                    .ok()
            });
        }
    });
}

/// Any ready endpoint behind a port of the operator's Service.
async fn endpoint(api: Api, port: u16) -> Option<SocketAddr> {
    let find = |list: &Value, key: &str, wanted: &Value| {
        list.as_array()?
            .iter()
            .find(|item| item[key] == *wanted)
            .cloned()
    };
    let service = api
        .get(&format!(
            "/api/v1/namespaces/{NAMESPACE}/services/colocation-manager"
        ))
        .await;
    let name = &find(&service["spec"]["ports"], "port", &port.into())?["name"];
    let slices = format!(
        "/apis/discovery.k8s.io/v1/namespaces/{NAMESPACE}/endpointslices?labelSelector=kubernetes.io/service-name=colocation-manager"
    );
    let slice = api.list(&slices).await.pop()?;
    let ready: Vec<_> = (slice["endpoints"].as_array()?.iter())
        .filter(|endpoint| endpoint["conditions"]["ready"] == true)
        .collect();
    let address = fastrand::choice(ready)?["addresses"][0].as_str()?;
    format!("{address}:{}", find(&slice["ports"], "name", name)?["port"])
        .parse()
        .ok()
}
