-- One row per model: its last run, how far its data reaches, and its unresolved alerts.
select
    r.model, r.run_at, r.as_of, r.last_final_period,
    (select max(q.period) from data_quality as q where q.model = r.model) as latest_period,
    (select count(*) from alerts as a where a.model = r.model and a.state != 'resolved') as unresolved_alerts,
    (
        select count(*) from alerts as a
        where a.model = r.model and a.state != 'resolved' and a.severity = 'critical'
    ) as critical_alerts
from runs as r
where r.run = (select max(later.run) from runs as later where later.model = r.model)
