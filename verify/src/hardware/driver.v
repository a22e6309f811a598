// Each line of clocks.txt is in_valid and x for one clock. Prints out_valid and y before its edge.
module trigsmith__driver;
    reg clk = 1'b0;
    reg [`X_BITS:0] line = 0;
    wire out_valid;
    wire [`Y_BITS-1:0] y;
    `MODEL core (.clk(clk), .in_valid(line[`X_BITS]), .x(line[`X_BITS-1:0]), .out_valid(out_valid), .y(y));

    integer file;
    initial begin
        file = $fopen("clocks.txt", "r");
        while ($fscanf(file, "%b\n", line) == 1) begin
            #1 $display("%b%b", out_valid, y);
            clk = 1'b1;
            #1 clk = 1'b0;
        end
    end
endmodule
