"""A snapshot in Prometheus's text format. All are gauges, since a quarantine takes work back."""

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from rhomill.monitor import Snapshot


def metrics_of(snapshot: Snapshot) -> bytes:
    registry, glance, conduct = CollectorRegistry(), snapshot.glance, snapshot.conduct

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="rhomill", registry=registry)

    about = gauge("campaign_info", "The job, and the unit of its rates.", "campaign", "unit")
    about.labels(snapshot.job, glance.unit).set(1)
    for name, meaning, value in (
        ("rate", "Work a second, by all workers.", snapshot.recent[-1].rate),
        ("run_seconds", "Run time, over all runs.", snapshot.recent[-1].time),
        ("workers", "Workers that hold a lease.", len(snapshot.workers)),
        (
            "quarantined_workers",
            "Workers whose results are set aside.",
            conduct.quarantined_workers,
        ),
        ("audits_passed", "Audits that confirmed their results.", conduct.audits_passed),
        ("audits_open", "Audits that await an answer.", conduct.audits_open),
        *(
            (name, f"The campaign's {name.replace('_', ' ')}.", n)
            for name, n in glance.counts.items()
        ),
    ):
        gauge(name, meaning).set(value)
    rates = gauge("worker_rate", "Work a second, by host and device.", "worker")
    crashes = gauge("worker_crashes", "Crashes in the ten minutes before it joined.", "worker")
    for worker in snapshot.workers:
        rates.labels(worker.name).inc(worker.rate or 0)
        crashes.labels(worker.name).inc(worker.crashes)
    return generate_latest(registry)
