apiVersion: batch/v1
kind: Job
metadata:
  name: ordertimeout-migrate
spec:
  # A Job cannot be changed, so it goes away before the next release applies a new one.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ordertimeout-migrate
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: migrate
          image: ordertimeout
          args: [migrate]
          env:
            - {name: ORDERTIMEOUT_MYSQL_DSN_FILE, value: /etc/ordertimeout/secrets/mysql-dsn}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/ordertimeout/secrets, readOnly: true}
      volumes:
        # Its own Secret: only this user needs to create and alter tables.
        - name: secrets
          secret: {secretName: ordertimeout-migrate, defaultMode: 0440}
