with outcomes as (
    select
        item_id, model, decoding,
        {% for stage in ['visual', 'knowledge', 'reasoning'] -%}
        any_value(outcome) filter (where stage = '{{ stage }}') as {{ stage }}_outcome,
        {% endfor -%}
        {% for setting in ['baseline', 'replace_visual', 'replace_knowledge', 'replace_both'] -%}
        any_value(case outcome when 'correct' then true when 'hallucination' then false end)
            filter (where stage = 'answer' and setting = '{{ setting }}')
            as is_right{{ '' if loop.first else setting.removeprefix('replace') | replace('_', '_with_') }},
        {% endfor %}
    from {{ ref('trace_verdicts') }}
    group by all
)

select
    {{ scored_model() }}, source, condition,
    item_id, plain_item_id, view_id, study_id, patient_id, topic, finding,
    outcomes.* exclude (item_id, model, decoding),
    case
        when is_right is distinct from false then null
        when is_right_with_visual is null or is_right_with_knowledge is null then 'unknown'
        when is_right_with_visual and is_right_with_knowledge then 'either'
        when is_right_with_visual then 'visual'
        when is_right_with_knowledge then 'knowledge'
        when is_right_with_both then 'both'
        when not is_right_with_both then 'reasoning'
        else 'unknown'
    end as attribution
from outcomes
inner join {{ ref('int_trace_items') }} using (item_id, model)
