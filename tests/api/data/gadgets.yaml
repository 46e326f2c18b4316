# CRDs that use what a generator can get wrong.
apiVersion: v1
kind: Namespace
metadata: {name: gadgets}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.test.keelson.dev}
spec:
  group: test.keelson.dev
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1alpha1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {size: {type: integer}}}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: "Two lines, */ and \"quotes\",\nthe last of which ends in \\"
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            key: &text {type: string}
            description: *text
            spec:
              type: object
              required: [size]
              properties:
                size: {type: integer, format: int32}
                big: &count {type: integer}
                ratio: {type: number}
                enabled: {type: boolean}
                text: {type: string, nullable: true}
                secret: {type: string, format: byte}
                since: {type: string, format: date-time}
                port: {x-kubernetes-int-or-string: true}
                memory:
                  x-kubernetes-int-or-string: true
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))[A-Za-z]*$
                tags: &texts {type: array, items: *text}
                matrix: {type: array, items: {type: array, items: *count}}
                groups: {type: object, additionalProperties: *texts}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: *text, count: *count}}
                byName:
                  type: object
                  additionalProperties: {type: object, properties: {count: *count}}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                template:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {known: *text}
                names:
                  type: object
                  properties:
                    {
                      "": *text, 2fa: *text, class: *text, namespace: *text, errno: *text,
                      foo-bar: *text, fooBar: *text, foo_bar: *text, hasFooBar: *text,
                      json: *text, set: *text, put: *text, bytes: *text, 'a"b\c??/é': *text,
                    }
                # Each would give its name to another's class.
                partsBuilder: &part {type: object, properties: {count: *count}}
                by: {type: object, properties: {name: *part}}
            status:
              type: object
              properties: {seen: *count}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: objects.test.keelson.dev}
spec:
  group: test.keelson.dev
  scope: Cluster
  names: {kind: Object, plural: objects}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
