/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The engine's interface, and the only one of its headers that libnpu, the driver, the vhost-user
 * device and the tools may include. It has three parts: the description of each command; the
 * validator, which checks a command buffer once; and the scheduler, which runs the jobs on threads
 * that the includer provides. docs/engine.md is the guide.
 */
#ifndef NPU_ENGINE_ENGINE_H
#define NPU_ENGINE_ENGINE_H

#include "engine/core/program.h"
#include "engine/sched/scheduler.h"

#endif
