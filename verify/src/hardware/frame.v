// Registers around a core, so that its ports are timed. The inputs are shifted in on one pin, as
// a core may have more of them than the device has pins.
module trigsmith__frame (input wire clk, input wire serial, output wire done);
    reg [`X_BITS:0] given;
    (* keep *) reg [`Y_BITS:0] taken;
    wire [`Y_BITS:0] found;
    `MODEL core (.clk(clk), .in_valid(given[`X_BITS]), .x(given[`X_BITS-1:0]),
                 .out_valid(found[`Y_BITS]), .y(found[`Y_BITS-1:0]));
    always @(posedge clk) begin
        given <= {given[`X_BITS-1:0], serial};
        taken <= found;
    end
    assign done = taken[`Y_BITS];
endmodule
