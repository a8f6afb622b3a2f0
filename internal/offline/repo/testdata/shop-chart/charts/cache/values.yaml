port: 6379
exports: {shared: {cachePort: 6379}}
