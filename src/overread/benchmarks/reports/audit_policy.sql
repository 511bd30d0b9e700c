-- An earlier release's audit kept no severity policy, so this reads it back from its errors.
select distinct category as error_type, coalesce(finding, 'any') as finding, severity
from report_errors
