apiVersion: apps/v1
kind: Deployment
metadata:
  name: ordertimeout
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: ordertimeout
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ordertimeout
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8470"
    spec:
      # A drain takes up to 20 s.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      # The Service would otherwise add variables named ORDERTIMEOUT_*.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: ordertimeout
      containers:
        - name: ordertimeout
          image: ordertimeout
          args: [run]
          env:
            - {name: ORDERTIMEOUT_HTTP_ADDR, value: ":8470"}
            - {name: ORDERTIMEOUT_RECIPE, value: /etc/ordertimeout/recipe/recipe.toml}
            - {name: ORDERTIMEOUT_MYSQL_DSN_FILE, value: /etc/ordertimeout/secrets/mysql-dsn}
            - {name: ORDERTIMEOUT_AMQP_URL_FILE, value: /etc/ordertimeout/secrets/amqp-url}
            - {name: ORDERTIMEOUT_API_TOKEN_FILE, value: /etc/ordertimeout/secrets/api-token}
          ports:
            - {name: http, containerPort: 8470}
          # /readyz holds back a rollout whose pods cannot reach MySQL or the broker.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Not /readyz: a broker outage would empty the Service, though the API needs only MySQL.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: recipe, mountPath: /etc/ordertimeout/recipe, readOnly: true}
            - {name: secrets, mountPath: /etc/ordertimeout/secrets, readOnly: true}
      volumes:
        - name: recipe
          configMap: {name: ordertimeout-recipe}
        - name: secrets
          secret: {secretName: ordertimeout, defaultMode: 0440}
