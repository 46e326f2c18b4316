#pragma once

// What the code blocks of the docs may take for granted. extract_code.cpp has the rules.

#include <chrono>
#include <iostream>

#include <public_headers.h>
#include <website_api.h>

#include <keelson/api/apps/v1_builders.h>

#include "support/cluster.h"

namespace docs {

using namespace keelson;
using namespace std::chrono_literals;
using apps::v1::Deployment;
using core::v1::ConfigMap;
using core::v1::Node;
using core::v1::Pod;
using core::v1::Secret;
using core::v1::Service;

extern Client client;
extern Manager manager;
extern std::stop_token stop;
extern Key key;

}  // namespace docs
