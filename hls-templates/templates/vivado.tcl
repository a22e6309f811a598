{% for line in provenance %}
# {{ line }}
{% endfor %}
#
# Places and routes the core on its own, and writes reports of its area and timing. In this folder:
#   vivado -mode batch -source vivado.tcl

# The ports are timed as if there were registers next to them.
set constraints [open clock.xdc w]
puts $constraints {create_clock -name clk -period {{ period }} [get_ports clk]}
puts $constraints {set_input_delay -clock clk 0 [get_ports {in_valid x[*]}]}
puts $constraints {set_output_delay -clock clk 0 [all_outputs]}
close $constraints

read_{{ language }} {{ name }}.{{ extension }}
read_xdc -mode out_of_context clock.xdc
synth_design -top {{ name }} -part {{ amd_part }} -mode out_of_context
opt_design
place_design
route_design
report_utilization -file utilization.rpt
report_timing_summary -file timing.rpt
