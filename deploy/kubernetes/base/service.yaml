apiVersion: v1
kind: Service
metadata:
  name: ordertimeout
spec:
  selector:
    app.kubernetes.io/name: ordertimeout
  ports:
    - {name: http, port: 8470, targetPort: http}
