# Two replicas with personal logins. Replace every example.com name, and see docs/team.md for the
# ConfigMap `tenon` and the Secret `tenon` that this expects.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenon
spec:
  replicas: 2
  selector:
    matchLabels: {app: tenon}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: tenon}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause before SIGTERM, a call's deadline of 30 seconds, and the drain's margin of 10.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: tenon}
      initContainers:
        # The same input gives the same bundle, so an approval is good on every replica.
        - name: add-connector
          image: registry.example.com/tenon:0.1.0
          args: [connector, add, erp, --from, /config/connector.yaml, --yes]
          env:
            - {name: TENON_HOME, value: /state}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: state, mountPath: /state}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: tenon
          image: registry.example.com/tenon:0.1.0
          args:
            - serve
            - erp
            - --http=0.0.0.0:8080
            - --public-url=https://mcp.example.com
            - --issuer=https://sso.example.com
            - --audience=https://mcp.example.com/mcp
            - --logins=personal
            - --client-id=tenon
          env:
            - {name: TENON_HOME, value: /state}
            # By name, so that a Secret without them stops the pod. It would else run on files.
            - name: TENON_STORE
              valueFrom: {secretKeyRef: {name: tenon, key: TENON_STORE}}
            - name: TENON_KEY
              valueFrom: {secretKeyRef: {name: tenon, key: TENON_KEY}}
          envFrom:
            - secretRef: {name: tenon}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 6
          lifecycle:
            # Lets the ingress stop sending before the port closes.
            preStop: {sleep: {seconds: 5}}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: config, mountPath: /state/profiles/default/policy.yaml, subPath: policy.yaml}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - {name: state, emptyDir: {}}
        - name: config
          configMap:
            name: tenon
            # By name, so that a missing policy stops the pod.
            items:
              - {key: connector.yaml, path: connector.yaml}
              - {key: erp.swagger.json, path: erp.swagger.json}
              - {key: policy.yaml, path: policy.yaml}
---
apiVersion: v1
kind: Service
metadata:
  name: tenon
spec:
  selector: {app: tenon}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenon
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: tenon}
---
# /metrics, /healthz and /readyz need no token, so they are left out.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: tenon
spec:
  tls:
    - {hosts: [mcp.example.com], secretName: tenon-tls}
  rules:
    - host: mcp.example.com
      http:
        paths:
          - {path: /mcp, pathType: Prefix, backend: {service: {name: tenon, port: {name: http}}}}
          - {path: /connect, pathType: Prefix, backend: {service: {name: tenon, port: {name: http}}}}
          - {path: /callback, pathType: Prefix, backend: {service: {name: tenon, port: {name: http}}}}
          - path: /.well-known/oauth-protected-resource
            pathType: ImplementationSpecific
            backend: {service: {name: tenon, port: {name: http}}}
