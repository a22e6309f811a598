{% for line in provenance %}
# {{ line }}
{% endfor %}
#
# C simulation, synthesis and co-simulation. In this folder, run one of:
#   vitis_hls -f vitis.tcl
#   vitis-run --mode hls --tcl vitis.tcl

open_project -reset vitis_project
set_top {{ name }}_top
add_files {{ name }}.cpp -cflags "-std=c++14 -DTRIGSMITH_TOP"
add_files -tb {{ name }}_tb.cpp -cflags "-std=c++14 -DTRIGSMITH_TOP"

open_solution -reset solution
set_part {{ amd_part }}
create_clock -period {{ period }} -name default

csim_design
csynth_design
cosim_design
exit
