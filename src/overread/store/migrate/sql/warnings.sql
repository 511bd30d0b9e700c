select null::varchar as benchmark, message
from (
    select format('{}: {:,} {}; see the table ''rejects''', source, count(*), kind) as message
    from rejects
    group by source, kind
    union all
    select format('{}: {:,} unanswered items are in no rate', model, count(*))
    from responses
    where status not in ('ok', 'excluded')
    group by model
)
order by message
