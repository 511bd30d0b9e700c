{# The categories of the free-text audit that each layer looks for, as SQL lists. #}
{% macro rule_categories() -%}
    ['fabrication', 'omission', 'spatial_error', 'severity_distortion', 'self_contradiction',
     'detail_fabrication', 'template_overfitting']
{%- endmacro %}

{% macro judge_categories() -%}
    ['spatial_error', 'severity_distortion', 'self_contradiction', 'detail_fabrication',
     'template_overfitting', 'reasoning_error']
{%- endmacro %}

{% macro categories() -%}
    list_distinct({{ rule_categories() }} || {{ judge_categories() }})
{%- endmacro %}

{# The columns that name one model's answers to one kind of query about one source. #}
{% macro corpus() -%}
    {{ scored_model() }}, source, part
{%- endmacro %}

{# The columns that name the models that vote together. Controls vote only with controls. #}
{% macro panel() -%}
    is_control, decoding, part
{%- endmacro %}

{# A table that Python measured on each corpus, with the rest of the columns that name one. #}
{% macro measured(name) -%}
(
    select *
    from {{ source('store', name) }}
    inner join (select model, is_control from {{ ref('stg_models') }}) using (model)
    cross join {{ ref('int_report_version') }}
)
{%- endmacro %}

{# Cohen's kappa of two yes-or-no verdicts, from the four counts of their table. #}
{% macro kappa(both, first_only, second_only, neither) -%}
    2 * ({{ both }} * {{ neither }} - {{ first_only }} * {{ second_only }}) / nullif(
        ({{ both }} + {{ first_only }}) * ({{ first_only }} + {{ neither }})
        + ({{ both }} + {{ second_only }}) * ({{ second_only }} + {{ neither }}),
        0
    )
{%- endmacro %}

{# Ten bins of confidence. Each holds its upper edge, on which stated confidences often fall. #}
{% macro confidence_bins(relation, keys) -%}
(
    select
        {{ keys }},
        greatest(ceil(round(confidence * 10, 9)), 1) / 10 as bin_high,
        count(*) as n_answered,
        {{ exact_sum('confidence') }} / count(*) as mean_confidence,
        count(*) filter (where outcome = 'correct') / count(*) as accuracy
    from {{ relation }}
    where confidence is not null
    group by all
)
{%- endmacro %}

{% macro ece() -%}
    {{ exact_sum('n_answered * abs(mean_confidence - accuracy)') }} / sum(n_answered)
{%- endmacro %}

{# The scores of votes on findings, with "present" as the positive class. #}
{% macro vote_f1() -%}
    2 * count(*) filter (where is_present and vote)
    / nullif(count(*) filter (where is_present) + count(*) filter (where vote), 0)
{%- endmacro %}
