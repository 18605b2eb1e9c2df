# The service. It needs the Secret podledger-database, with the key url: see docs/collector.md.
apiVersion: v1
kind: Service
metadata:
  name: podledger
  namespace: podledger
spec:
  selector:
    app.kubernetes.io/name: podledger
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podledger
  namespace: podledger
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: podledger
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podledger
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set PODLEDGER_* variables
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: podledger
          image: podledger
          imagePullPolicy: IfNotPresent
          args: [serve, --host, 0.0.0.0, --require-token, --workers, "2"]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: podledger-database
                  key: url
          ports:
            - name: http
              containerPort: 8080
          startupProbe: # migrations run before it listens
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            timeoutSeconds: 10
          resources:
            requests:
              cpu: 250m
              memory: 512Mi
            limits:
              memory: 2560Mi # a worker can take 1 GB for the largest request
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
