#include "link/compression.h"

#include <memory>
#include <mutex>
#include <vector>

#include <zstd.h>

namespace keelson::edge {
namespace {

// What most objects and requests repeat. It is part of version 1 of the protocol: never edit it.
constexpr std::string_view zstd_dictionary =
    R"(application/vnd.kubernetes.protobufapplication/strategic-merge-patch+json)"
    R"(application/json/apis/storage.k8s.io/v1/csinodes//api/v1/nodes//api/v1/namespaces/)"
    R"(default/pods//events/serviceaccounts/default/token/statustimeout=10s)"
    R"({"$setElementOrder/conditions":[{"type":"MemoryPressure"},{"type":"DiskPressure"},)"
    R"({"type":"PIDPressure"},{"type":"Ready"}],"conditions":[{"lastHeartbeatTime":")"
    R"("kind":"Node","labels":{"beta.kubernetes.io/arch":"amd64","kubernetes.io/hostname":")"
    R"(","kubernetes.io/os":"linux"},"allocatable":{"cpu":"","ephemeral-storage":"","memory":")"
    R"(endpointslices.discovery.k8s.io{"kind":"EndpointSlice","apiVersion":"discovery.k8s.io/v1",)"
    R"("kubernetes.io/service-name":"","addressType":"IPv4","endpoints":[{"addresses":["10.)"
    R"("],"conditions":{"ready":true,"serving":true,"terminating":false},"targetRef":{)"
    R"(services{"kind":"Service","spec":{"ports":[{"name":"https","protocol":"TCP","port":443,)"
    R"("targetPort":80}],"selector":{"app":""},"clusterIP":"10.96.","clusterIPs":["10.96."],)"
    R"("type":"ClusterIP","sessionAffinity":"None","ipFamilies":["IPv4"],"ipFamilyPolicy":)"
    R"("SingleStack","internalTrafficPolicy":"Cluster"},"status":{"loadBalancer":{}}})"
    R"(secrets{"kind":"Secret","type":"Opaque"}configmaps{"kind":"ConfigMap","data":{"ca.crt":)"
    R"("-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----\n"},"annotations":{)"
    R"("kubectl.kubernetes.io/last-applied-configuration":"app.kubernetes.io/name":)"
    R"(pods{"kind":"Pod","apiVersion":"v1","metadata":{"name":"","generateName":"","namespace":)"
    R"("default","uid":"","resourceVersion":"","generation":1,"creationTimestamp":"20",)"
    R"("deletionTimestamp":"20","deletionGracePeriodSeconds":30,"labels":{"app":"",)"
    R"("pod-template-hash":""},"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet",)"
    R"("name":"","uid":"","controller":true,"blockOwnerDeletion":true}]},"spec":{"volumes":[{)"
    R"("secret":{"secretName":"","emptyDir":{}},{"name":"kube-api-access-","projected":{)"
    R"("sources":[{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"}},{"configMap":)"
    R"({"name":"kube-root-ca.crt","items":[{"key":"ca.crt","path":"ca.crt"}]}},{"downwardAPI":{)"
    R"("items":[{"path":"namespace","fieldRef":{"apiVersion":"v1","fieldPath":)"
    R"("metadata.namespace"}}]}}],"defaultMode":420}}],"containers":[{"name":"","image":"",)"
    R"("command":["","args":["","ports":[{"containerPort":8080,"protocol":"TCP"}],"env":[{"name":)"
    R"("","value":"","valueFrom":{"secretKeyRef":{"configMapKeyRef":{"resources":{"limits":{)"
    R"("memory":"Mi"},"requests":{"cpu":"100m","memory":"Mi"}},"volumeMounts":[{"name":)"
    R"("kube-api-access-","readOnly":true,"mountPath":)"
    R"("/var/run/secrets/kubernetes.io/serviceaccount"}],"readinessProbe":{"httpGet":{"path":"/",)"
    R"("scheme":"HTTP"},"timeoutSeconds":1,"periodSeconds":10,"successThreshold":1,)"
    R"("failureThreshold":3},"terminationMessagePath":"/dev/termination-log",)"
    R"("terminationMessagePolicy":"File","imagePullPolicy":"IfNotPresent"}],"restartPolicy":)"
    R"("Always","terminationGracePeriodSeconds":30,"dnsPolicy":"ClusterFirst",)"
    R"("serviceAccountName":"default","serviceAccount":"default","nodeName":"","securityContext":)"
    R"({},"schedulerName":"default-scheduler","tolerations":[{"key":)"
    R"("node.kubernetes.io/not-ready","operator":"Exists","effect":"NoExecute",)"
    R"("tolerationSeconds":300},{"key":"node.kubernetes.io/unreachable","operator":"Exists",)"
    R"("effect":"NoExecute","tolerationSeconds":300}],"priority":0,"enableServiceLinks":true,)"
    R"("preemptionPolicy":"PreemptLowerPriority"},"status":{"observedGeneration":1,"phase":)"
    R"("Pending","phase":"Running","conditions":[{"type":"PodReadyToStartContainers"},{"type":)"
    R"("Initialized"},{"type":"ContainersReady"},{"type":"PodScheduled","status":"True",)"
    R"("lastProbeTime":null,"lastTransitionTime":"20"}],"hostIP":"","hostIPs":[{"ip":""}],)"
    R"("podIP":"","podIPs":[{"ip":""}],"startTime":"20","containerStatuses":[{"name":"","state":)"
    R"({"running":{"startedAt":"20"}},"lastState":{},"ready":true,"restartCount":0,"image":)"
    R"("docker.io/library/","imageID":"sha256:","containerID":"containerd://","started":true,)"
    R"("recursiveReadOnly":"Disabled"}],"qosClass":"BestEffort","qosClass":"Burstable"}})";

template <auto Free>
struct ZstdFree {
  void operator()(auto* pointer) const { Free(pointer); }
};

/// Contexts are costly to make, and one for each thread would outweigh a small agent.
template <class Context, auto Create, auto Free>
class ZstdContexts {
 public:
  template <class Work>
  std::size_t use(const Work& work) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(Create());
    auto context = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    const std::size_t result = work(context.get());
    lock.lock();
    idle_.push_back(std::move(context));
    return result;
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Context, ZstdFree<Free>>> idle_;
};

}  // namespace

Result<std::string> compress(std::string_view bytes) {
  static const std::unique_ptr<ZSTD_CDict, ZstdFree<ZSTD_freeCDict>> dictionary(
      ZSTD_createCDict(zstd_dictionary.data(), zstd_dictionary.size(), ZSTD_CLEVEL_DEFAULT));
  static ZstdContexts<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx> contexts;
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = contexts.use([&](ZSTD_CCtx* context) {
    return ZSTD_compress_usingCDict(context, packed.data(), packed.size(), bytes.data(),
                                    bytes.size(), dictionary.get());
  });
  if (ZSTD_isError(size) != 0) return fail(Code::unknown, ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

Result<std::string> expand(std::string_view packed, std::size_t limit) {
  static const std::unique_ptr<ZSTD_DDict, ZstdFree<ZSTD_freeDDict>> dictionary(
      ZSTD_createDDict(zstd_dictionary.data(), zstd_dictionary.size()));
  static ZstdContexts<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx> contexts;
  const auto stated = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (stated == ZSTD_CONTENTSIZE_ERROR || stated == ZSTD_CONTENTSIZE_UNKNOWN) {
    return fail(Code::malformed, "compressed data doesn't state its size");
  }
  if (stated > limit) {
    return fail(Code::limit_exceeded,
                "compressed data expands past the limit of " + std::to_string(limit) + " bytes");
  }
  std::string bytes(stated, '\0');
  const std::size_t size = contexts.use([&](ZSTD_DCtx* context) {
    return ZSTD_decompress_usingDDict(context, bytes.data(), bytes.size(), packed.data(),
                                      packed.size(), dictionary.get());
  });
  if (size != bytes.size()) return fail(Code::malformed, "compressed data is damaged");
  return bytes;
}

}  // namespace keelson::edge
