-- One row per model, version and period: its rows, outcome coverage and state. Rows are those of all versions.
select
    c.model, c.version, c.period,
    q.total as source_rows, q.failures as invalid_rows,
    c.cases, c.outcome_coverage, c.no_score_rate, c.final, c.retained, c.status
from coverage as c
left join data_quality as q on q.model = c.model and q.period = c.period and q.rule = 'invalid_rows'
where c.attribute = '(all)'
