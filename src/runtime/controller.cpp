#include <cassert>

#include <keelson/api/meta/v1.h>
#include <keelson/runtime/controller.h>
#include <keelson/runtime/manager.h>

#include "controller_loop.h"

namespace keelson {

bool generation_changed(const Object& before, const Object& after) {
  return !before || !after || before.metadata().generation() != after.metadata().generation();
}

void Controller::enqueue(const Key& key) const { queue_->add(key); }

void Controller::enqueue_after(const Key& key, Duration delay) const {
  queue_->add_after(key, delay);
}

ControllerBuilder::ControllerBuilder(Manager& manager, std::unique_ptr<detail::ControllerSpec> spec)
    : manager_(&manager), spec_(std::move(spec)) {}
ControllerBuilder::ControllerBuilder(ControllerBuilder&&) noexcept = default;
ControllerBuilder::~ControllerBuilder() = default;

ControllerBuilder& ControllerBuilder::add_primary(Informer& cache, Predicate<> when) {
  spec_->reconciled.push_back(&cache);
  return add_watched(
      cache, [](const Object& object) { return std::vector{object.key()}; }, std::move(when));
}

ControllerBuilder& ControllerBuilder::add_owned(Informer& cache, Predicate<> when) {
  return add_watched(cache, {}, std::move(when));
}

ControllerBuilder& ControllerBuilder::add_watched(Informer& cache, KeysOf<> keys,
                                                  Predicate<> when) {
  spec_->sources.push_back({&cache, std::move(when), std::move(keys)});
  return *this;
}

ControllerBuilder& ControllerBuilder::workers(int count) {
  spec_->workers = count;
  return *this;
}

ControllerBuilder& ControllerBuilder::resync(Duration interval) {
  spec_->resync = interval;
  return *this;
}

ControllerBuilder& ControllerBuilder::elsewhere(
    std::function<Result<Next>(const Key&, std::stop_token)> observe) {
  spec_->elsewhere = std::move(observe);
  return *this;
}

Controller ControllerBuilder::handle() const {
  assert(spec_ && "run() ends a builder");
  return Controller(spec_->queue);
}

Controller ControllerBuilder::run(std::function<Result<Next>(const Key&)> reconcile) {
  return run([reconcile = std::move(reconcile)](const Key& key, std::stop_token /*stop*/) {
    return reconcile(key);
  });
}

Controller ControllerBuilder::run(
    std::function<Result<Next>(const Key&, std::stop_token)> reconcile) {
  Controller controller = handle();
  spec_->reconcile = std::move(reconcile);
  manager_->add_controller(std::move(spec_));
  return controller;
}

}  // namespace keelson
