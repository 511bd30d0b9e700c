with about_a_finding as (
    -- Where the words do not name the finding, that finding's statements are not balanced.
    from {{ ref('int_statement_answers') }} where finding is not null and claim not in ('boxed_finding', 'finding_in_box')
)

from {{ statement_rates('about_a_finding', grain() ~ ', finding') }}
