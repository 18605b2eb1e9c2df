info:
  description: What Kubernetes reserves for each pod, why, and for how long.
  title: podledger
  version: 0.1.0
security:
- {}
- token: []
paths:
  /v1/calculate:
    post:
      parameters:
      - in: query
        name: kubernetes
        description: Whose rules apply, from 1.27 up. Default 1.34.
        schema:
          type: string
          examples:
          - '1.34'
        required: false
      - in: query
        name: namespace
        description: For objects that have none. Default `default`.
        schema:
          type: string
          examples:
          - shop
        required: false
      - in: query
        name: name
        description: For an object that has none, such as a bare pod spec.
        schema:
          type: string
        required: false
      - in: query
        name: nodes
        description: How many nodes a DaemonSet runs on, when its status does not say.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: cluster
        description: Also apply the LimitRanges and RuntimeClasses remembered for this cluster.
        schema:
          type: string
          examples:
          - prod
        required: false
      - in: query
        name: overhead
        description: '`false` leaves pod overhead out.'
        schema:
          type: boolean
          default: true
        required: false
      - in: query
        name: status
        description: '`false` ignores the status of a resize.'
        schema:
          type: boolean
          default: true
        required: false
      - in: query
        name: missing_requests
        description: Assumed for containers that request none.
        schema:
          type: string
          examples:
          - cpu=100m,memory=200Mi
        required: false
      - in: query
        name: allocatable
        description: The node's size, for the Downward API.
        schema:
          type: string
          examples:
          - cpu=4,memory=16Gi
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Calculation'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Break down each pod and template in the body
      tags:
      - calculate
      operationId: calculate
      x-scope: read
      requestBody:
        description: 'Whatever kubectl reads or prints, plain or with `Content-Encoding: gzip`.'
        required: true
        content:
          application/json:
            schema:
              type: object
            example:
              kind: Pod
              metadata:
                name: web
              spec:
                containers:
                - name: app
                  resources:
                    limits:
                      cpu: 500m
                      memory: 1Gi
          application/yaml:
            schema:
              type: object
            example:
              kind: Pod
              metadata:
                name: web
              spec:
                containers:
                - name: app
                  resources:
                    limits:
                      cpu: 500m
                      memory: 1Gi
  /v1/diff:
    post:
      parameters:
      - in: query
        name: kubernetes
        description: Whose rules apply, from 1.27 up. Default 1.34.
        schema:
          type: string
          examples:
          - '1.34'
        required: false
      - in: query
        name: namespace
        description: For objects that have none. Default `default`.
        schema:
          type: string
          examples:
          - shop
        required: false
      - in: query
        name: name
        description: For an object that has none, such as a bare pod spec.
        schema:
          type: string
        required: false
      - in: query
        name: nodes
        description: How many nodes a DaemonSet runs on, when its status does not say.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: cluster
        description: The cluster to compare with. Default `default`.
        schema:
          type: string
          examples:
          - prod
        required: false
      - in: query
        name: overhead
        description: '`false` leaves pod overhead out.'
        schema:
          type: boolean
          default: true
        required: false
      - in: query
        name: status
        description: '`false` ignores the status of a resize.'
        schema:
          type: boolean
          default: true
        required: false
      - in: query
        name: missing_requests
        description: Assumed for containers that request none.
        schema:
          type: string
          examples:
          - cpu=100m,memory=200Mi
        required: false
      - in: query
        name: allocatable
        description: The node's size, for the Downward API.
        schema:
          type: string
          examples:
          - cpu=4,memory=16Gi
        required: false
      - in: query
        name: max_increase
        description: Larger rises in total requests are listed in `exceeded`.
        schema:
          type: string
          examples:
          - cpu=2
        required: false
      - in: query
        name: format
        description: Markdown suits a pull request.
        schema:
          type: string
          enum:
          - json
          - markdown
          - table
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Diff'
            text/markdown:
              schema:
                type: string
            text/plain:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Compare the body's manifests with what the cluster has stored
      tags:
      - calculate
      operationId: diff
      x-scope: read
      requestBody:
        description: 'Whatever kubectl reads or prints, plain or with `Content-Encoding: gzip`.'
        required: true
        content:
          application/json:
            schema:
              type: object
            example:
              kind: Pod
              metadata:
                name: web
              spec:
                containers:
                - name: app
                  resources:
                    limits:
                      cpu: 500m
                      memory: 1Gi
          application/yaml:
            schema:
              type: object
            example:
              kind: Pod
              metadata:
                name: web
              spec:
                containers:
                - name: app
                  resources:
                    limits:
                      cpu: 500m
                      memory: 1Gi
  /v1/pods:
    post:
      parameters:
      - in: query
        name: observed_at
        description: 'When this was true: RFC 3339, a date, or epoch seconds or milliseconds. Default now.'
        schema:
          type: string
          examples:
          - '2026-12-01T00:00:00Z'
        required: false
      - in: query
        name: kubernetes
        description: Whose rules apply, from 1.27 up. Default 1.34.
        schema:
          type: string
          examples:
          - '1.34'
        required: false
      - in: query
        name: namespace
        description: For objects that have none. Default `default`.
        schema:
          type: string
          examples:
          - shop
        required: false
      - in: query
        name: name
        description: For an object that has none, such as a bare pod spec.
        schema:
          type: string
        required: false
      - in: query
        name: nodes
        description: How many nodes a DaemonSet runs on, when its status does not say.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: cluster
        description: Created on first use. Default `default`.
        schema:
          type: string
          examples:
          - prod
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredItem'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Store one pod or manifest
      tags:
      - pods
      operationId: store_pod
      x-scope: write
      requestBody:
        description: 'Whatever kubectl reads or prints, plain or with `Content-Encoding: gzip`.'
        required: true
        content:
          application/json:
            schema:
              type: object
            example:
              kind: Pod
              metadata:
                name: web
              spec:
                containers:
                - name: app
                  resources:
                    limits:
                      cpu: 500m
                      memory: 1Gi
          application/yaml:
            schema:
              type: object
            example:
              kind: Pod
              metadata:
                name: web
              spec:
                containers:
                - name: app
                  resources:
                    limits:
                      cpu: 500m
                      memory: 1Gi
    get:
      parameters:
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: limit
        description: Items per page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 10000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - string
          - 'null'
          default: null
        required: false
      - in: query
        name: selector
        description: A Kubernetes label selector.
        schema:
          type: string
          examples:
          - team=data,tier notin (test)
        required: false
      - in: query
        name: cluster
        description: One name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: namespace
        description: One name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: kind
        description: The workload's kind, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: workload
        description: The workload's name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: q
        description: Part of the workload's `namespace/name`, in any case.
        schema:
          type: string
        required: false
      - in: query
        name: sort
        description: '`-id` lists the newest first.'
        schema:
          type: string
          enum:
          - id
          - -id
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredItemListing'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: List stored pods and manifests
      tags:
      - pods
      operationId: list_pods
      x-scope: read
  /v1/pods/{id}:
    get:
      parameters: []
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredItem'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: One stored pod or manifest
      tags:
      - pods
      operationId: get_pod
      x-scope: read
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: integer
        minimum: 0
  /v1/ingest:
    post:
      parameters:
      - in: query
        name: observed_at
        description: 'When this was true: RFC 3339, a date, or epoch seconds or milliseconds. Default now.'
        schema:
          type: string
          examples:
          - '2026-12-01T00:00:00Z'
        required: false
      - in: query
        name: kubernetes
        description: Whose rules apply, from 1.27 up. Default 1.34.
        schema:
          type: string
          examples:
          - '1.34'
        required: false
      - in: query
        name: namespace
        description: For objects that have none. Default `default`.
        schema:
          type: string
          examples:
          - shop
        required: false
      - in: query
        name: name
        description: For an object that has none, such as a bare pod spec.
        schema:
          type: string
        required: false
      - in: query
        name: nodes
        description: How many nodes a DaemonSet runs on, when its status does not say.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: cluster
        description: Created on first use. Default `default`.
        schema:
          type: string
          examples:
          - prod
        required: false
      - in: query
        name: on_error
        description: '`skip` stores the valid objects and lists the rest.'
        schema:
          type: string
          enum:
          - fail
          - skip
        required: false
      - in: query
        name: complete
        description: These are all the pods of the cluster, or of `namespace`.
        schema:
          type: string
          enum:
          - cluster
          - namespace
        required: false
      - in: query
        name: allow_empty
        description: A complete snapshot may have no pods.
        schema:
          type: boolean
          default: false
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IngestReceipt'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Store any number of objects, in one transaction
      tags:
      - pods
      operationId: ingest_batch
      x-scope: write
      requestBody:
        description: 'Whatever kubectl reads or prints, plain or with `Content-Encoding: gzip`.'
        required: true
        content:
          application/json:
            schema:
              type: object
            example:
              kind: Pod
              metadata:
                name: web
              spec:
                containers:
                - name: app
                  resources:
                    limits:
                      cpu: 500m
                      memory: 1Gi
          application/yaml:
            schema:
              type: object
            example:
              kind: Pod
              metadata:
                name: web
              spec:
                containers:
                - name: app
                  resources:
                    limits:
                      cpu: 500m
                      memory: 1Gi
  /v1/snapshots:
    post:
      parameters:
      - in: query
        name: observed_at
        description: 'When this was true: RFC 3339, a date, or epoch seconds or milliseconds. Default now.'
        schema:
          type: string
          examples:
          - '2026-12-01T00:00:00Z'
        required: false
      - in: query
        name: kubernetes
        description: Whose rules apply, from 1.27 up. Default 1.34.
        schema:
          type: string
          examples:
          - '1.34'
        required: false
      - in: query
        name: namespace
        description: For objects that have none. Default `default`.
        schema:
          type: string
          examples:
          - shop
        required: false
      - in: query
        name: name
        description: For an object that has none, such as a bare pod spec.
        schema:
          type: string
        required: false
      - in: query
        name: nodes
        description: How many nodes a DaemonSet runs on, when its status does not say.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: cluster
        description: Created on first use. Default `default`.
        schema:
          type: string
          examples:
          - prod
        required: false
      - in: query
        name: complete
        description: The scope. Default `namespace` when one is given, else `cluster`.
        schema:
          type: string
          enum:
          - cluster
          - namespace
        required: false
      - in: query
        name: allow_empty
        description: The snapshot may have no pods.
        schema:
          type: boolean
          default: false
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SnapshotReceipt'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Complete a snapshot that was sent in pages
      description: Give it the same `observed_at` as its pages. Open pods that it does not list are presumed gone.
      tags:
      - pods
      operationId: complete_snapshot
      x-scope: write
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required:
              - uids
              additionalProperties: false
              properties:
                uids:
                  type: array
                  items:
                    type: string
                  maxItems: 500000
                  description: Every pod in the snapshot.
                limit_ranges:
                  type: array
                  items:
                    type: string
                  description: Every LimitRange, as namespace/name. Others are forgotten.
                runtime_classes:
                  type: array
                  items:
                    type: string
                  description: Every RuntimeClass. Others are forgotten.
  /v1/workloads:
    get:
      parameters:
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: limit
        description: Items per page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 10000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - string
          - 'null'
          default: null
        required: false
      - in: query
        name: selector
        description: A Kubernetes label selector.
        schema:
          type: string
          examples:
          - team=data,tier notin (test)
        required: false
      - in: query
        name: cluster
        description: One name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: namespace
        description: One name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: kind
        description: The workload's kind, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: workload
        description: The workload's name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: q
        description: Part of the workload's `namespace/name`, in any case.
        schema:
          type: string
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkloadListing'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Search workloads
      tags:
      - workloads
      operationId: list_workloads
      x-scope: read
  /v1/workloads/{cluster}/{namespace}/{kind}/{name}:
    get:
      parameters:
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Workload'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: A workload's current breakdown and replicas
      tags:
      - workloads
      operationId: get_workload
      x-scope: read
    parameters:
    - in: path
      name: cluster
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: namespace
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: kind
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: name
      required: true
      schema:
        type: string
    delete:
      parameters: []
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Forget a workload, with all its history
      tags:
      - workloads
      operationId: forget_workload
      x-scope: admin
  /v1/workloads/{cluster}/{namespace}/{kind}/{name}/revisions:
    get:
      parameters:
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: limit
        description: Items per page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 10000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - string
          - 'null'
          default: null
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RevisionListing'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Each change in a workload's shape or declared replicas, oldest first
      tags:
      - workloads
      operationId: list_revisions
      x-scope: read
    parameters:
    - in: path
      name: cluster
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: namespace
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: kind
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: name
      required: true
      schema:
        type: string
  /v1/workloads/{cluster}/{namespace}/{kind}/{name}/retire:
    post:
      parameters:
      - in: query
        name: observed_at
        description: 'When this was true: RFC 3339, a date, or epoch seconds or milliseconds. Default now.'
        schema:
          type: string
          examples:
          - '2026-12-01T00:00:00Z'
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Workload'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: End a workload's declaration, and keep its history
      tags:
      - workloads
      operationId: retire_workload
      x-scope: write
    parameters:
    - in: path
      name: cluster
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: namespace
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: kind
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: name
      required: true
      schema:
        type: string
  /v1/reports:
    get:
      parameters:
      - in: query
        name: from
        description: Included. RFC 3339, a date, or epoch seconds or milliseconds; a date is in `tz`.
        schema:
          type: string
        required: false
      - in: query
        name: to
        description: Left out. Default now.
        schema:
          type: string
        required: false
      - in: query
        name: window
        description: A length such as `24h` or `7d` (the default), `today`, `yesterday`, `month` or `lastmonth`.
        schema:
          type: string
        required: false
      - in: query
        name: tz
        description: The IANA time zone that days, weeks and months are cut in. Default UTC.
        schema:
          type: string
          examples:
          - Europe/Berlin
        required: false
      - in: query
        name: prices
        description: Per core-hour, GiB-hour or unit-hour, in place of the server's.
        schema:
          type: string
          examples:
          - cpu=0.03
        required: false
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: selector
        description: A Kubernetes label selector.
        schema:
          type: string
          examples:
          - team=data,tier notin (test)
        required: false
      - in: query
        name: cluster
        description: One name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: namespace
        description: One name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: kind
        description: The workload's kind, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: workload
        description: The workload's name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: q
        description: Part of the workload's `namespace/name`, in any case.
        schema:
          type: string
        required: false
      - in: query
        name: group_by
        description: Any of cluster, namespace, workload, kind, node and label:KEY. Default workload.
        schema:
          type: string
          examples:
          - namespace
        required: false
      - in: query
        name: sort
        description: 'A field, with `-` for the largest first: `-cpu.request_hours`.'
        schema:
          type: string
        required: false
      - in: query
        name: limit
        description: Only the top groups. `total` still covers all.
        schema:
          type: integer
          minimum: 1
          maximum: 10000
        required: false
      - in: query
        name: step
        description: The length of a bucket.
        schema:
          type: string
          enum:
          - hour
          - day
          - week
          - month
        required: false
      - in: query
        name: peaks
        description: '`false` leaves peaks null, which is faster.'
        schema:
          type: boolean
          default: true
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Hours, averages and peaks per group
      tags:
      - reports
      operationId: fleet_report
      x-scope: read
  /v1/reports/changes:
    get:
      parameters:
      - in: query
        name: from
        description: Included. RFC 3339, a date, or epoch seconds or milliseconds; a date is in `tz`.
        schema:
          type: string
        required: false
      - in: query
        name: to
        description: Left out. Default now.
        schema:
          type: string
        required: false
      - in: query
        name: window
        description: A length such as `24h` or `7d` (the default), `today`, `yesterday`, `month` or `lastmonth`.
        schema:
          type: string
        required: false
      - in: query
        name: tz
        description: The IANA time zone that days, weeks and months are cut in. Default UTC.
        schema:
          type: string
          examples:
          - Europe/Berlin
        required: false
      - in: query
        name: prices
        description: Per core-hour, GiB-hour or unit-hour, in place of the server's.
        schema:
          type: string
          examples:
          - cpu=0.03
        required: false
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: selector
        description: A Kubernetes label selector.
        schema:
          type: string
          examples:
          - team=data,tier notin (test)
        required: false
      - in: query
        name: cluster
        description: One name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: namespace
        description: One name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: kind
        description: The workload's kind, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: workload
        description: The workload's name, or several with commas between.
        schema:
          type: string
        required: false
      - in: query
        name: q
        description: Part of the workload's `namespace/name`, in any case.
        schema:
          type: string
        required: false
      - in: query
        name: group_by
        description: Any of cluster, namespace, workload, kind, node and label:KEY. Default workload.
        schema:
          type: string
          examples:
          - namespace
        required: false
      - in: query
        name: sort
        description: 'A field, with `-` for the largest first: `-cpu.request_hours`.'
        schema:
          type: string
        required: false
      - in: query
        name: limit
        description: Only the top groups. `total` still covers all.
        schema:
          type: integer
          minimum: 1
          maximum: 10000
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ChangesReport'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: This window against the one before, per group
      description: '`sort` takes a resource and one of the parts, or `magnitude` for the change whether up or down.

        The default is `-cpu.magnitude`.'
      tags:
      - reports
      operationId: changes_report
      x-scope: read
  /v1/workloads/{cluster}/{namespace}/{kind}/{name}/report:
    get:
      parameters:
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: selector
        description: A Kubernetes label selector.
        schema:
          type: string
          examples:
          - team=data,tier notin (test)
        required: false
      - in: query
        name: from
        description: Included. RFC 3339, a date, or epoch seconds or milliseconds; a date is in `tz`.
        schema:
          type: string
        required: false
      - in: query
        name: to
        description: Left out. Default now.
        schema:
          type: string
        required: false
      - in: query
        name: window
        description: A length such as `24h` or `7d` (the default), `today`, `yesterday`, `month` or `lastmonth`.
        schema:
          type: string
        required: false
      - in: query
        name: tz
        description: The IANA time zone that days, weeks and months are cut in. Default UTC.
        schema:
          type: string
          examples:
          - Europe/Berlin
        required: false
      - in: query
        name: prices
        description: Per core-hour, GiB-hour or unit-hour, in place of the server's.
        schema:
          type: string
          examples:
          - cpu=0.03
        required: false
      - in: query
        name: step
        description: The length of a bucket.
        schema:
          type: string
          enum:
          - hour
          - day
          - week
          - month
        required: false
      - in: query
        name: peaks
        description: '`false` leaves peaks null, which is faster.'
        schema:
          type: boolean
          default: true
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: One workload's hours, averages and peaks per bucket
      tags:
      - reports
      operationId: workload_report
      x-scope: read
    parameters:
    - in: path
      name: cluster
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: namespace
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: kind
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: name
      required: true
      schema:
        type: string
  /v1/clusters:
    get:
      parameters:
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: limit
        description: Items per page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 10000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - string
          - 'null'
          default: null
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClusterListing'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: List clusters
      tags:
      - clusters
      operationId: list_clusters
      x-scope: read
  /v1/clusters/{name}:
    get:
      parameters: []
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Cluster'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: One cluster
      tags:
      - clusters
      operationId: get_cluster
      x-scope: read
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        minLength: 1
    delete:
      parameters: []
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: Forget a cluster, with all its history
      tags:
      - clusters
      operationId: forget_cluster
      x-scope: admin
  /v1/nodes/{cluster}:
    get:
      parameters:
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: limit
        description: Items per page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 10000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - string
          - 'null'
          default: null
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NodeNameListing'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: List the nodes that a cluster has had
      tags:
      - clusters
      operationId: list_nodes
      x-scope: read
    parameters:
    - in: path
      name: cluster
      required: true
      schema:
        type: string
        minLength: 1
  /v1/nodes/{cluster}/{name}:
    get:
      parameters:
      - in: query
        name: format
        description: CSV has one line per row or item.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: at
        description: RFC 3339, a date, or epoch seconds or milliseconds. Default, and at most, the cluster's `as_of`.
        schema:
          type: string
          examples:
          - '2026-12-01T00:00:00Z'
        required: false
      responses:
        '422':
          $ref: '#/components/responses/Problem422'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Node'
            text/csv:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '503':
          $ref: '#/components/responses/Problem503'
      summary: The tables of `kubectl describe node`, at any moment
      tags:
      - clusters
      operationId: describe_node
      x-scope: read
    parameters:
    - in: path
      name: cluster
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: name
      required: true
      schema:
        type: string
        minLength: 1
tags:
- name: calculate
  description: What pods reserve, and what a change will cost
- name: pods
  description: Storing pods and manifests
- name: workloads
  description: Workloads and their revisions
- name: reports
  description: What was reserved over time
- name: clusters
  description: Clusters and their nodes
openapi: 3.1.0
components:
  schemas:
    Fault:
      type: object
      properties:
        document:
          type:
          - integer
          - 'null'
          description: Which object of the body, counted from 0 through all its lists.
        name:
          type:
          - string
          - 'null'
          description: That object's name.
        field:
          type:
          - string
          - 'null'
          description: The field or the parameter.
        message:
          type: string
      required:
      - document
      - field
      - message
      - name
      additionalProperties: false
    Problem:
      type: object
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        detail:
          type: string
        errors:
          type: array
          items:
            $ref: '#/components/schemas/Fault'
      required:
      - detail
      - errors
      - status
      - title
      - type
      additionalProperties: false
    PaginationMetadata:
      type: object
      properties:
        total:
          type: integer
          description: Total number of items.
        total_pages:
          type: integer
          description: Total number of pages.
        first_page:
          type: integer
          description: First available page number.
        last_page:
          type: integer
          description: Last available page number.
        page:
          type: integer
          description: Current page number.
        previous_page:
          type: integer
          description: Previous page number.
        next_page:
          type: integer
          description: Next page number.
      additionalProperties: false
    Numeric:
      type: object
      properties:
        requests:
          type: object
          description: In cores, bytes or counts.
          additionalProperties:
            type: number
        limits:
          type: object
          additionalProperties:
            type: number
      required:
      - limits
      - requests
      additionalProperties: false
    DefaultedResources:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        defaulted:
          type: object
          description: Where each value that was not written came from, by `requests.cpu` and so on.
          additionalProperties:
            type: string
      required:
      - defaulted
      - limits
      - requests
      additionalProperties: false
    Container:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        defaulted:
          type: object
          description: Where each value that was not written came from, by `requests.cpu` and so on.
          additionalProperties:
            type: string
        name:
          type: string
        role:
          type: string
          enum:
          - init
          - sidecar
          - app
          - ephemeral
        downward:
          type: object
          description: What each variable or file would hold; null without `allocatable`.
          additionalProperties:
            type:
            - string
            - 'null'
      required:
      - defaulted
      - downward
      - limits
      - name
      - requests
      - role
      additionalProperties: false
    Phase:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        phase:
          type: string
          enum:
          - init
          - startup
          - running
        container:
          type: string
          description: The init container or sidecar that this step starts.
      required:
      - limits
      - phase
      - requests
      additionalProperties: false
    DecidedBy:
      type: object
      properties:
        requests:
          type: object
          description: '`running`, `init:NAME` or `pod-level`, by resource name.'
          additionalProperties:
            type: string
        limits:
          type: object
          additionalProperties:
            type: string
      required:
      - limits
      - requests
      additionalProperties: false
    Startup:
      type: object
      properties:
        requests:
          type: object
          description: What the pod needs until it has started.
          additionalProperties:
            type: string
        steady:
          type: object
          description: What it needs afterwards.
          additionalProperties:
            type: string
        releasable:
          type: object
          description: The difference.
          additionalProperties:
            type: string
      required:
      - releasable
      - requests
      - steady
      additionalProperties: false
    Replicas:
      type: object
      properties:
        desired:
          type: integer
        peak:
          type: integer
          description: At the height of a rollout.
      required:
      - desired
      - peak
      additionalProperties: false
    Notice:
      type: object
      properties:
        code:
          type: string
          description: Stable.
        message:
          type: string
      required:
      - code
      - message
      additionalProperties: false
    WorkloadName:
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
      required:
      - kind
      - name
      additionalProperties: false
    CalculatedItem:
      type: object
      properties:
        kind:
          type: string
        namespace:
          type: string
        name:
          type: string
        requests:
          type: object
          description: What Kubernetes reserves for one pod.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        numeric:
          $ref: '#/components/schemas/Numeric'
        unbounded:
          type: array
          description: cpu or memory, when some container has no limit for it.
          items:
            type: string
        qos:
          type: string
          enum:
          - Guaranteed
          - Burstable
          - BestEffort
        pod_level:
          anyOf:
          - $ref: '#/components/schemas/DefaultedResources'
          - type: 'null'
        overhead:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        overhead_source:
          type:
          - string
          - 'null'
          description: The RuntimeClass that supplied it, unless the pod did.
        containers:
          type: array
          items:
            $ref: '#/components/schemas/Container'
        phases:
          type: array
          description: Without overhead.
          items:
            $ref: '#/components/schemas/Phase'
        decided_by:
          $ref: '#/components/schemas/DecidedBy'
        startup:
          $ref: '#/components/schemas/Startup'
        replicas:
          $ref: '#/components/schemas/Replicas'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        kubernetes:
          type: string
          description: Whose rules were used.
        calculator:
          type: integer
          description: Rises when the same input would give another result.
        document:
          type: integer
        workload:
          $ref: '#/components/schemas/WorkloadName'
        counted:
          type: boolean
          description: Whether it is in `totals`, which count each workload once.
      required:
      - calculator
      - containers
      - counted
      - decided_by
      - document
      - kind
      - kubernetes
      - limits
      - name
      - namespace
      - numeric
      - overhead
      - overhead_source
      - phases
      - pod_level
      - qos
      - replicas
      - requests
      - startup
      - unbounded
      - warnings
      - workload
      additionalProperties: false
    CalculatedTotals:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        peak_requests:
          type: object
          description: With every workload at the height of a rollout.
          additionalProperties:
            type: string
        peak_limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
      required:
      - limits
      - peak_limits
      - peak_requests
      - requests
      additionalProperties: false
    QuotaResource:
      type: object
      properties:
        hard:
          type: string
        used:
          type: string
          description: At rest.
        peak:
          type: string
          description: With every workload at the height of a rollout.
        holds_at_rest:
          type: boolean
        holds_in_rollout:
          type: boolean
      required:
      - hard
      - holds_at_rest
      - holds_in_rollout
      - peak
      - used
      additionalProperties: false
    QuotaRefusal:
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
        must_specify:
          type: array
          description: The keys that the quota tracks and some container leaves unset.
          items:
            type: string
      required:
      - kind
      - must_specify
      - name
      additionalProperties: false
    Quota:
      type: object
      properties:
        namespace:
          type: string
        name:
          type: string
        holds:
          type: boolean
          description: Both at rest and in a rollout.
        holds_at_rest:
          type: boolean
        holds_in_rollout:
          type: boolean
        resources:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/QuotaResource'
        refused:
          type: array
          items:
            $ref: '#/components/schemas/QuotaRefusal'
      required:
      - holds
      - holds_at_rest
      - holds_in_rollout
      - name
      - namespace
      - refused
      - resources
      additionalProperties: false
    Calculation:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/CalculatedItem'
        totals:
          $ref: '#/components/schemas/CalculatedTotals'
        quotas:
          type: array
          items:
            $ref: '#/components/schemas/Quota'
        skipped:
          type: object
          description: Objects without pods, by kind.
          additionalProperties:
            type: integer
      required:
      - items
      - quotas
      - skipped
      - totals
      additionalProperties: false
    Totals:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        peak_requests:
          type: object
          description: With every workload at the height of a rollout.
          additionalProperties:
            type: string
      required:
      - limits
      - peak_requests
      - requests
      additionalProperties: false
    WorkloadSize:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        replicas:
          $ref: '#/components/schemas/Replicas'
        totals:
          $ref: '#/components/schemas/Totals'
      required:
      - limits
      - replicas
      - requests
      - totals
      additionalProperties: false
    BlockState:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        role:
          type: string
      required:
      - limits
      - requests
      - role
      additionalProperties: false
    ContainerChange:
      type: object
      properties:
        container:
          type: string
          description: Or `(pod)` for pod-level resources, or `(overhead)`.
        change:
          type: string
          enum:
          - added
          - removed
          - changed
          - moved
        before:
          anyOf:
          - $ref: '#/components/schemas/BlockState'
          - type: 'null'
        after:
          anyOf:
          - $ref: '#/components/schemas/BlockState'
          - type: 'null'
        requests:
          type: object
          description: After less before, where they differ.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
      required:
      - after
      - before
      - change
      - container
      - limits
      - requests
      additionalProperties: false
    WorkloadChange:
      type: object
      properties:
        kind:
          type: string
        namespace:
          type: string
        name:
          type: string
        status:
          type: string
          enum:
          - added
          - removed
          - changed
          - unchanged
        before:
          anyOf:
          - $ref: '#/components/schemas/WorkloadSize'
          - type: 'null'
        after:
          anyOf:
          - $ref: '#/components/schemas/WorkloadSize'
          - type: 'null'
        change:
          $ref: '#/components/schemas/Totals'
        containers:
          type: array
          items:
            $ref: '#/components/schemas/ContainerChange'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
      required:
      - after
      - before
      - change
      - containers
      - kind
      - name
      - namespace
      - status
      - warnings
      additionalProperties: false
    DiffTotals:
      type: object
      properties:
        before:
          $ref: '#/components/schemas/Totals'
        after:
          $ref: '#/components/schemas/Totals'
        change:
          $ref: '#/components/schemas/Totals'
      required:
      - after
      - before
      - change
      additionalProperties: false
    Excess:
      type: object
      properties:
        increase:
          type: string
        allowed:
          type: string
      required:
      - allowed
      - increase
      additionalProperties: false
    Diff:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/WorkloadChange'
        totals:
          $ref: '#/components/schemas/DiffTotals'
        exceeded:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Excess'
        quotas:
          type: array
          items:
            $ref: '#/components/schemas/Quota'
      required:
      - exceeded
      - items
      - quotas
      - totals
      additionalProperties: false
    Hold:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        start:
          type: string
          format: date-time
        end:
          type:
          - string
          - 'null'
          format: date-time
          description: Null while open.
        pods:
          type: integer
      required:
      - end
      - limits
      - pods
      - requests
      - start
      additionalProperties: false
    StoredItem:
      type: object
      properties:
        id:
          type: integer
        cluster:
          type: string
        kind:
          type: string
        namespace:
          type: string
        name:
          type: string
        requests:
          type: object
          description: What Kubernetes reserves for one pod.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        numeric:
          $ref: '#/components/schemas/Numeric'
        unbounded:
          type: array
          description: cpu or memory, when some container has no limit for it.
          items:
            type: string
        qos:
          type: string
          enum:
          - Guaranteed
          - Burstable
          - BestEffort
        pod_level:
          anyOf:
          - $ref: '#/components/schemas/DefaultedResources'
          - type: 'null'
        overhead:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        overhead_source:
          type:
          - string
          - 'null'
          description: The RuntimeClass that supplied it, unless the pod did.
        containers:
          type: array
          items:
            $ref: '#/components/schemas/Container'
        phases:
          type: array
          description: Without overhead.
          items:
            $ref: '#/components/schemas/Phase'
        decided_by:
          $ref: '#/components/schemas/DecidedBy'
        startup:
          $ref: '#/components/schemas/Startup'
        replicas:
          $ref: '#/components/schemas/Replicas'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        kubernetes:
          type: string
          description: Whose rules were used.
        calculator:
          type: integer
          description: Rises when the same input would give another result.
        source:
          type: string
          enum:
          - observed
          - declared
        uid:
          type:
          - string
          - 'null'
        node:
          type:
          - string
          - 'null'
        workload:
          $ref: '#/components/schemas/WorkloadName'
        metadata:
          description: As sent, without managedFields and last-applied.
        spec:
          description: As sent, with env values redacted.
        holds:
          type: array
          items:
            $ref: '#/components/schemas/Hold'
      required:
      - calculator
      - cluster
      - containers
      - decided_by
      - holds
      - id
      - kind
      - kubernetes
      - limits
      - metadata
      - name
      - namespace
      - node
      - numeric
      - overhead
      - overhead_source
      - phases
      - pod_level
      - qos
      - replicas
      - requests
      - source
      - spec
      - startup
      - uid
      - unbounded
      - warnings
      - workload
      additionalProperties: false
    StoredItemListing:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/StoredItem'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page.
      required:
      - items
      - next
      additionalProperties: false
    IngestReceipt:
      type: object
      properties:
        cluster:
          type: string
        observed_at:
          type: string
          format: date-time
        as_of:
          type:
          - string
          - 'null'
          format: date-time
        pods:
          type: integer
          description: Sightings of observed pods.
        presumed_gone:
          type: integer
          description: Open pods that this complete snapshot misses.
        new:
          type: integer
          description: Observed pods that were not known.
        changed:
          type: integer
        unchanged:
          type: integer
        declared:
          type: integer
          description: Manifests, and Pods without a uid.
        remembered:
          type: integer
          description: Nodes, LimitRanges and RuntimeClasses.
        skipped:
          type: object
          description: Other objects, and templates that a controller owns, by kind.
          additionalProperties:
            type: integer
        errors:
          type: array
          description: With `on_error=skip`, why objects were left out.
          items:
            $ref: '#/components/schemas/Fault'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
      required:
      - as_of
      - changed
      - cluster
      - declared
      - errors
      - new
      - observed_at
      - pods
      - presumed_gone
      - remembered
      - skipped
      - unchanged
      - warnings
      additionalProperties: false
    SnapshotReceipt:
      type: object
      properties:
        cluster:
          type: string
        observed_at:
          type: string
          format: date-time
        as_of:
          type:
          - string
          - 'null'
          format: date-time
        pods:
          type: integer
          description: Sightings of observed pods.
        presumed_gone:
          type: integer
          description: Open pods that this complete snapshot misses.
        awaited:
          type: integer
          description: Listed pods that have not arrived. They may still.
      required:
      - as_of
      - awaited
      - cluster
      - observed_at
      - pods
      - presumed_gone
      additionalProperties: false
    Workload:
      type: object
      properties:
        kind:
          type: string
        namespace:
          type: string
        name:
          type: string
        requests:
          type: object
          description: What Kubernetes reserves for one pod.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        numeric:
          $ref: '#/components/schemas/Numeric'
        unbounded:
          type: array
          description: cpu or memory, when some container has no limit for it.
          items:
            type: string
        qos:
          type: string
          enum:
          - Guaranteed
          - Burstable
          - BestEffort
        pod_level:
          anyOf:
          - $ref: '#/components/schemas/DefaultedResources'
          - type: 'null'
        overhead:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        overhead_source:
          type:
          - string
          - 'null'
          description: The RuntimeClass that supplied it, unless the pod did.
        containers:
          type: array
          items:
            $ref: '#/components/schemas/Container'
        phases:
          type: array
          description: Without overhead.
          items:
            $ref: '#/components/schemas/Phase'
        decided_by:
          $ref: '#/components/schemas/DecidedBy'
        startup:
          $ref: '#/components/schemas/Startup'
        replicas:
          $ref: '#/components/schemas/Replicas'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        kubernetes:
          type: string
          description: Whose rules were used.
        calculator:
          type: integer
          description: Rises when the same input would give another result.
        cluster:
          type: string
        source:
          type: string
          enum:
          - observed
          - declared
        live_pods:
          type: integer
          description: Observed pods that hold resources at the cluster's `as_of`.
        labels:
          type: object
          additionalProperties:
            type: string
      required:
      - calculator
      - cluster
      - containers
      - decided_by
      - kind
      - kubernetes
      - labels
      - limits
      - live_pods
      - name
      - namespace
      - numeric
      - overhead
      - overhead_source
      - phases
      - pod_level
      - qos
      - replicas
      - requests
      - source
      - startup
      - unbounded
      - warnings
      additionalProperties: false
    WorkloadListing:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Workload'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page.
      required:
      - items
      - next
      additionalProperties: false
    RevisionContainer:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        role:
          type: string
        name:
          type: string
      required:
      - limits
      - name
      - requests
      - role
      additionalProperties: false
    Resources:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
      required:
      - limits
      - requests
      additionalProperties: false
    Revision:
      type: object
      properties:
        revision:
          type: integer
          description: Counted from 1 for each source.
        time:
          type: string
          format: date-time
        source:
          type: string
          enum:
          - observed
          - declared
        replicas:
          type:
          - integer
          - 'null'
          description: Null for observed revisions.
        replicas_before:
          type:
          - integer
          - 'null'
        requests:
          type: object
          description: Of one pod.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        containers:
          type: array
          items:
            $ref: '#/components/schemas/RevisionContainer'
        pod_level:
          anyOf:
          - $ref: '#/components/schemas/Resources'
          - type: 'null'
        overhead:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        changes:
          type: array
          description: Against the revision before from the same source.
          items:
            $ref: '#/components/schemas/ContainerChange'
      required:
      - changes
      - containers
      - limits
      - overhead
      - pod_level
      - replicas
      - replicas_before
      - requests
      - revision
      - source
      - time
      additionalProperties: false
    RevisionListing:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Revision'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page.
      required:
      - items
      - next
      additionalProperties: false
    ResourceFigures:
      type: object
      properties:
        unit:
          type: string
          enum:
          - cores
          - bytes
          - count
        request_hours:
          type: number
          description: The unit times hours.
        request_avg:
          type: number
          description: Over the row's span.
        request_peak:
          type:
          - number
          - 'null'
          description: Exact, or null.
        limit_hours:
          type: number
        limit_avg:
          type: number
        limit_peak:
          type:
          - number
          - 'null'
        sidecar_hours:
          type: number
          description: The part of the requests that native sidecars make.
        phased_hours:
          type: number
          description: At the startup size until startup ends, and at the steady size after it.
        releasable_hours:
          type: number
          description: What that saves against holding the startup size for life.
        cost:
          type: number
          description: Only when this resource has a price.
      required:
      - limit_avg
      - limit_hours
      - limit_peak
      - phased_hours
      - releasable_hours
      - request_avg
      - request_hours
      - request_peak
      - sidecar_hours
      - unit
      additionalProperties: false
    Row:
      type: object
      properties:
        cluster:
          type: string
        namespace:
          type: string
        kind:
          type: string
        name:
          type: string
        node:
          type:
          - string
          - 'null'
          description: Null for declared pods.
        labels:
          type: object
          additionalProperties:
            type:
            - string
            - 'null'
        time:
          type: string
          format: date-time
        end:
          type: string
          format: date-time
        pod_hours:
          type: number
        pods_peak:
          type:
          - integer
          - 'null'
        resources:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/ResourceFigures'
        cost:
          type: number
          description: Only when there are prices.
      required:
      - end
      - pod_hours
      - pods_peak
      - resources
      - time
      additionalProperties: false
    Report:
      type: object
      properties:
        from:
          type: string
          format: date-time
        to:
          type: string
          format: date-time
        as_of:
          type:
          - string
          - 'null'
          format: date-time
          description: Observed pods count up to here. Of several clusters, the oldest.
        groups:
          type: integer
          description: How many there are before `limit`.
        step:
          type:
          - string
          - 'null'
        total:
          $ref: '#/components/schemas/Row'
        rows:
          type: array
          description: Group by group, and within a group in order of time.
          items:
            $ref: '#/components/schemas/Row'
      required:
      - as_of
      - from
      - rows
      - step
      - to
      - total
      additionalProperties: false
    Span:
      type: object
      properties:
        from:
          type: string
          format: date-time
        to:
          type: string
          format: date-time
      required:
      - from
      - to
      additionalProperties: false
    ChangeParts:
      type: object
      properties:
        before:
          type: number
        after:
          type: number
        change:
          type: number
        more_pod_hours:
          type: number
          description: From more or fewer pod-hours, at the old average size.
        bigger_pods:
          type: number
          description: From larger or smaller pods.
        new:
          type: number
          description: From workloads with no hours before.
        gone:
          type: number
          description: From workloads with no hours now.
      required:
      - after
      - before
      - bigger_pods
      - change
      - gone
      - more_pod_hours
      - new
      additionalProperties: false
    ResourceChange:
      type: object
      properties:
        before:
          type: number
        after:
          type: number
        change:
          type: number
        more_pod_hours:
          type: number
          description: From more or fewer pod-hours, at the old average size.
        bigger_pods:
          type: number
          description: From larger or smaller pods.
        new:
          type: number
          description: From workloads with no hours before.
        gone:
          type: number
          description: From workloads with no hours now.
        unit:
          type: string
          enum:
          - cores
          - bytes
          - count
      required:
      - after
      - before
      - bigger_pods
      - change
      - gone
      - more_pod_hours
      - new
      - unit
      additionalProperties: false
    ChangeRow:
      type: object
      properties:
        cluster:
          type: string
        namespace:
          type: string
        kind:
          type: string
        name:
          type: string
        node:
          type:
          - string
          - 'null'
          description: Null for declared pods.
        labels:
          type: object
          additionalProperties:
            type:
            - string
            - 'null'
        pod_hours:
          $ref: '#/components/schemas/ChangeParts'
        resources:
          type: object
          description: In request-hours.
          additionalProperties:
            $ref: '#/components/schemas/ResourceChange'
        cost:
          description: Only when there are prices.
          $ref: '#/components/schemas/ChangeParts'
      required:
      - pod_hours
      - resources
      additionalProperties: false
    ChangesReport:
      type: object
      properties:
        from:
          type: string
          format: date-time
        to:
          type: string
          format: date-time
        as_of:
          type:
          - string
          - 'null'
          format: date-time
          description: Observed pods count up to here. Of several clusters, the oldest.
        groups:
          type: integer
          description: How many there are before `limit`.
        previous:
          $ref: '#/components/schemas/Span'
        total:
          $ref: '#/components/schemas/ChangeRow'
        rows:
          type: array
          items:
            $ref: '#/components/schemas/ChangeRow'
      required:
      - as_of
      - from
      - previous
      - rows
      - to
      - total
      additionalProperties: false
    Cluster:
      type: object
      properties:
        name:
          type: string
        as_of:
          type:
          - string
          - 'null'
          format: date-time
          description: The latest sighting, snapshot or heartbeat. Null with declarations only.
        live_pods:
          type: integer
          description: Observed pods that hold resources at `as_of`.
      required:
      - as_of
      - live_pods
      - name
      additionalProperties: false
    ClusterListing:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Cluster'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page.
      required:
      - items
      - next
      additionalProperties: false
    NodeName:
      type: object
      properties:
        cluster:
          type: string
        name:
          type: string
      required:
      - cluster
      - name
      additionalProperties: false
    NodeNameListing:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/NodeName'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page.
      required:
      - items
      - next
      additionalProperties: false
    Percentages:
      type: object
      properties:
        requests:
          type: object
          description: Of allocatable, truncated. Null if the Node was never sent.
          additionalProperties:
            type:
            - integer
            - 'null'
        limits:
          type: object
          additionalProperties:
            type:
            - integer
            - 'null'
      required:
      - limits
      - requests
      additionalProperties: false
    NodePod:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        percent:
          $ref: '#/components/schemas/Percentages'
        id:
          type: integer
        namespace:
          type: string
        name:
          type: string
        workload:
          $ref: '#/components/schemas/WorkloadName'
      required:
      - id
      - limits
      - name
      - namespace
      - percent
      - requests
      - workload
      additionalProperties: false
    Share:
      type: object
      properties:
        requests:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        limits:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        percent:
          $ref: '#/components/schemas/Percentages'
      required:
      - limits
      - percent
      - requests
      additionalProperties: false
    Node:
      type: object
      properties:
        cluster:
          type: string
        name:
          type: string
        at:
          type: string
          format: date-time
        as_of:
          type:
          - string
          - 'null'
          format: date-time
        allocatable:
          type: object
          description: Canonical quantities by resource name.
          additionalProperties:
            type: string
        pods:
          type: array
          items:
            $ref: '#/components/schemas/NodePod'
        allocated:
          $ref: '#/components/schemas/Share'
      required:
      - allocatable
      - allocated
      - as_of
      - at
      - cluster
      - name
      - pods
      additionalProperties: false
  responses:
    Problem400:
      description: The body is blank, unreadable or not made of objects.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem401:
      description: A token is needed, or this one is not valid.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem403:
      description: The token does not allow this.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem404:
      description: No such thing is stored, or the token may not see it.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem413:
      description: The body is over a limit.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem422:
      description: A parameter or a value is wrong. Nothing was stored.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem503:
      description: The database is away. Send the same request again after `Retry-After` seconds.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    token:
      type: http
      scheme: bearer
