#pragma once

/// Keeps the agent's process small. None of it changes what the process does.
namespace keelson::edge::agent {

/// One heap for all threads, and large blocks apart from it. Call it first.
void use_small_heap();

/// Gives back what a burst of deliveries or lists has left free.
void release_free_heap();

/// Unmaps the code and constants that starting has touched. Most belong to libraries that only
/// other commands use. The kernel maps a page again if it is needed.
void release_startup_pages();

}  // namespace keelson::edge::agent
