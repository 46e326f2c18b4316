// The peer in Node: node informer.mjs pods|workloads. It prints what cache-informer prints.
import { CoreV1Api, CustomObjectsApi, KubeConfig, makeInformer } from '@kubernetes/client-node';

const config = new KubeConfig();
config.loadFromDefault();
const custom = { group: 'bench.keelson.dev', version: 'v1', plural: 'workloads' };
// Decoding so many custom resources from etcd can take the server longer than a request may last.
const cached = { resourceVersion: '0' };
const [path, list] = process.argv[2] === 'pods'
  ? ['/api/v1/pods', () => config.makeApiClient(CoreV1Api).listPodForAllNamespaces()]
  : [`/apis/${custom.group}/${custom.version}/${custom.plural}`,
     () => config.makeApiClient(CustomObjectsApi).listClusterCustomObject({ ...custom, ...cached })];

const informer = makeInformer(config, path, async () => {
  const all = await list();
  // By then the informer has stored the items.
  setImmediate(() => console.log(`listed objects=${informer.list().length} `));
  return all;
});
let changes = 0;
informer.on('update', () => ++changes % 100 === 0 && console.log(`changes=${changes} `));
informer.on('error', (error) => {
  console.log(error?.message);
  setTimeout(() => informer.start(), 500);
});
await informer.start();
