{% for line in provenance %}
# {{ line }}
{% endfor %}
#
# Compiles the core on its own, with reports of its area and timing. In this folder:
#   quartus_sh -t quartus.tcl

load_package flow

# The ports are timed as if there were registers next to them.
set constraints [open clock.sdc w]
puts $constraints {create_clock -name clk -period {{ period }} [get_ports clk]}
puts $constraints {set_input_delay -clock clk 0 [get_ports {in_valid x[*]}]}
puts $constraints {set_output_delay -clock clk 0 [all_outputs]}
close $constraints

project_new {{ name }} -overwrite
set_global_assignment -name FAMILY [lindex [get_part_info -family {{ intel_part }}] 0]
set_global_assignment -name DEVICE {{ intel_part }}
set_global_assignment -name TOP_LEVEL_ENTITY {{ name }}
set_global_assignment -name {{ language | upper }}_FILE {{ name }}.{{ extension }}
set_global_assignment -name SDC_FILE clock.sdc
foreach port {in_valid x out_valid y} {
    set_instance_assignment -name VIRTUAL_PIN ON -to $port
}
execute_flow -compile
project_close
