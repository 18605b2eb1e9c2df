# The sidecar runs beside the app, so this pod reserves 500m and 500Mi.
# Counting it as one more init container gives 300m and 300Mi.
apiVersion: v1
kind: Pod
metadata:
  name: sidecar
spec:
  initContainers:
    - name: init-1
      image: busybox
      resources:
        limits: {cpu: 100m, memory: 100Mi}
    - name: sidecar-1
      image: busybox
      restartPolicy: Always
      resources:
        limits: {cpu: 200m, memory: 200Mi}
  containers:
    - name: main
      image: busybox
      resources:
        limits: {cpu: 300m, memory: 300Mi}
