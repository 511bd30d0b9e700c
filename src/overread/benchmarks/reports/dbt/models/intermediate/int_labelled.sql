-- Each layer is held to the categories that it looks for, and the two together to all of them.
with layers as (
    select *, '1' as layer, found_by_rules as detected, {{ rule_categories() }} as scope
    from {{ ref('int_answers') }} where is_read
    union all
    select *, '2', found_by_judge, {{ judge_categories() }} from {{ ref('int_answers') }} where is_judged
    union all
    select *, 'both', categories, {{ categories() }} from {{ ref('int_answers') }} where is_answered
),

questions as (
    select *, unnest(list_append(scope, 'any')) as category
    from layers
    where answer_id in (select answer_id from {{ source('store', 'answer_labels') }})
),

asked as (select *, if(category = 'any', scope, [category]) as about from questions)

-- The reviewers' majority decides. An answer on which they tie is left out.
select
    layer, category, answer_id, model, part, stratum, patient_id,
    list_has_any(detected, about) as is_flagged,
    2 * count(*) filter (where list_has_any(labels.categories, about)) > count(*) as is_wrong
from asked
inner join {{ source('store', 'answer_labels') }} as labels using (answer_id)
group by all
having 2 * count(*) filter (where list_has_any(labels.categories, about)) != count(*)
