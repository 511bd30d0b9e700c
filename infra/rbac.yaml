# The namespace that Overread's pods run in, and all that Airflow may do there.
apiVersion: v1
kind: Namespace
metadata:
  name: overread
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: airflow
---
# Airflow's scheduler and triggerer. helm-values.yaml names it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: overread-airflow
  namespace: airflow
---
# The pods' own. It has no rights in the cluster; annotate it to give them a cloud identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: overread-pod
  namespace: overread
automountServiceAccountToken: false
---
# No exec and no secrets. A pod can still mount any Secret of this namespace, so keep others out.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: overread-launcher
  namespace: overread
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: overread-launcher
  namespace: overread
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: overread-launcher
subjects:
  # For an Airflow that you already have, add its workers' and triggerer's accounts here.
  - kind: ServiceAccount
    name: overread-airflow
    namespace: airflow
