---
# Application cart
apiVersion: v1
data:
  password: Kioq
kind: Secret
metadata:
  name: cart-login
type: Opaque
---
# Application cart
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart-web
spec:
  replicas: 0
---
# Application till
apiVersion: v1
data:
  password: Kioq
kind: Secret
metadata:
  name: till-login
type: Opaque
---
# Application till
apiVersion: apps/v1
kind: Deployment
metadata:
  name: till-web
spec:
  replicas: 0
