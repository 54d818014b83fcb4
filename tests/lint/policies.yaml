# The values that policies/ requires, for `helm lint`.
gateway: { user: tower }
debugImages: ["registry.example.com/tower-debug@sha256:0000000000000000000000000000000000000000000000000000000000000000"]
reaper: { image: "registry.example.com/tower:1" }
