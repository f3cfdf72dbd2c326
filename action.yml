# SPDX-License-Identifier: MIT
name: Run on a software NPU
description: Install libnpu, and run a command in a guest that has the NPU's driver loaded.
inputs:
  run:
    description: A Bash script. Without one, libnpu and npu-vm are only installed, for later steps.
    default: ""
  backend:
    description: Where the device computes, which is vhost-user (on the host) or kernel.
    default: vhost-user
  timeout:
    description: The seconds after which the script is ended.
    default: "3600"
runs:
  using: composite
  steps:
    - shell: bash
      run: command -v npu-vm || "$GITHUB_ACTION_PATH/tools/ci-steps" install
    - if: inputs.run != ''
      shell: bash
      env:
        NPU_ACTION_BACKEND: ${{ inputs.backend }}
        NPU_ACTION_TIMEOUT: ${{ inputs.timeout }}
        NPU_ACTION_SCRIPT: ${{ inputs.run }}
      run: |
        "$GITHUB_ACTION_PATH/tools/ci-steps" run "$NPU_ACTION_BACKEND" "$NPU_ACTION_TIMEOUT" \
          "$NPU_ACTION_SCRIPT"
