# For the official chart, apache-airflow/airflow. docs/how-to/deployment.md has the steps.
defaultAirflowRepository: registry.example.org/overread-airflow
defaultAirflowTag: "1"
airflowVersion: "3.3.2"

# Tasks only launch and watch pods, so the scheduler can run them itself.
executor: LocalExecutor
# The chart's own role would allow exec; rbac.yaml grants less.
allowPodLaunching: false
scheduler:
  serviceAccount: &launcher
    create: false
    name: overread-airflow
triggerer:
  serviceAccount: *launcher
apiServer:
  env:
    # The logins that may see restricted cases in the viewer, with commas between them.
    - {name: OVERREAD_RESTRICTED_LOGINS, value: ""}

config:
  core:
    load_examples: "False"
    parallelism: 16

# Your own Postgres, as a URL under the key `connection`.
postgresql:
  enabled: false
data:
  metadataSecretName: overread-airflow-database
apiSecretKeySecretName: overread-airflow-keys
jwtSecretName: overread-airflow-keys
fernetKeySecretName: overread-airflow-keys
# The chart's first user would have a well-known password.
createUserJob:
  enabled: false
statsd:
  enabled: false

extraEnvFrom: |
  - secretRef:
      name: overread-s3
volumes:
  - name: overread-config
    configMap:
      name: overread-config
volumeMounts:
  - name: overread-config
    mountPath: /opt/airflow/overread
    readOnly: true
